"""What a Worker's run comes to."""

import re
from dataclasses import dataclass

from shunter.shared.records.report import Outcome
from shunter.shared.records.session import Run
from shunter.shared.records.ticket import Status
from shunter.shared.records.transcript import Ending

_DECORATION = re.compile(r"[*_`~]")
_CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
_OUTCOME = re.compile(
    r"""
    (?: ^[ \t#+•-]* (?:\d+[.)]\ )? [^\w\s>"']{0,3} [ \t]* | (?<=[.!]\ ) )  # opens a line, or a sentence
    (?:final\ )? outcome [ \t]* (?: [:\uff1a=\u2013\u2014-] | \n ) \W{0,8}
    (done|blocked|failed) \b
    (?! [ \t]* (?: [|/?] | ,?\ ?(?:or\b|blocked\b|failed\b) ) )  # not the list of choices, echoed
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_TAIL = 4_000


def stated_outcome(report: str) -> Outcome | None:
    """The last outcome line near the end. One in a code block counts only if the block closes the report."""
    tail = report[-_TAIL:].replace("\r\n", "\n").rstrip()
    prose = _CODE_BLOCK.sub(lambda block: block[0] if block.end() == len(tail) and _short(block[0]) else "", tail)
    stated = _OUTCOME.findall(_DECORATION.sub("", prose))
    return Outcome(stated[-1].lower()) if stated else None


def _short(block: str) -> bool:
    return block.count("\n") <= 2


@dataclass(frozen=True)
class Conclusion:
    status: Status
    why: str
    in_report: bool = False  # the Worker's own words already tell the thread


def conclude(run: Run, stated: Outcome | None, *, reminded: bool) -> Conclusion | None:
    """Where a run that has ended leaves its ticket. None means that the Worker is to be asked."""
    if run.ending is Ending.FAILED:
        return Conclusion(Status.FAILED, f"the Worker's run failed: {run.fault.message if run.fault else 'no cause'}")
    if run.ending is Ending.INTERRUPTED:
        return Conclusion(Status.BLOCKED, "the Worker was interrupted; a follow-up on the thread continues it")
    if stated:
        return Conclusion(Status(stated), f"the Worker reported {stated}", in_report=True)
    if reminded:
        return Conclusion(Status.BLOCKED, "the Worker stated no outcome, even when reminded")
    return None
