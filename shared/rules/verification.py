"""Reads a reviewer's answer, and puts what verification found into words."""

import re
from collections.abc import Sequence

from shunter.shared.records.ticket import Ticket
from shunter.shared.records.workspace import Evidence, Finding, Judgement

_FILES_NAMED = 20

_LINE = re.compile(r"^\W*(?:item\W*)?(\d{1,2})\W+(met|unmet|not met|unclear)\b\W*(.*)$", re.IGNORECASE | re.MULTILINE)


def failure_summary(evidence: Sequence[Evidence], findings: Sequence[Finding]) -> str | None:
    """Why the work is not done, if it is not."""
    if failed := next((check for check in evidence if not check.passed), None):
        ending = "ran out of time" if failed.exit_status is None else f"exited with {failed.exit_status}"
        output = f"The end of its output:\n{failed.output.strip()}" if failed.output.strip() else "It printed nothing."
        return f"`{failed.command}` {ending}. {output}"
    if unmet := [finding for finding in findings if finding.judgement is Judgement.UNMET]:
        return "the review found these unmet:\n" + "\n".join(f"- {finding.item}: {finding.reason}" for finding in unmet)
    return None


def footer(ticket: Ticket, passed: Sequence[Evidence], notes: Sequence[str], *, done: bool) -> str:
    lines = []
    if change := ticket.change:
        more = f" and {change.file_count - _FILES_NAMED} more" if change.file_count > _FILES_NAMED else ""
        files = ", ".join(change.files[:_FILES_NAMED]) + more
        lines.append(
            f"Branch: {change.branch} at {(change.commit or change.base)[:10]}. Changed: {files or 'nothing'}."
        )
    if done and passed:
        lines.append("Verified: " + ", ".join(f"`{check.command}`" for check in passed) + " passed.")
    elif done:
        lines.append("Reported done, not verified: no checks are configured here.")
    if done:
        lines += [f"Review: {finding.judgement}: {finding.item} ({finding.reason})" for finding in ticket.review]
    return "\n".join([*lines, *notes])


def findings(acceptance: Sequence[str], answer: str) -> list[Finding]:
    """One for each item, or none if the answer judges nothing. An item that it leaves out is unclear, never met."""
    judged = {
        int(number): (Judgement(word.lower().replace("not ", "un")), reason.strip()[:1000])
        for number, word, reason in _LINE.findall(answer)
    }
    if not judged:
        return []
    results = (judged.get(number, (Judgement.UNCLEAR, "not judged")) for number in range(1, len(acceptance) + 1))
    return [
        Finding(item=item, judgement=judgement, reason=reason)
        for item, (judgement, reason) in zip(acceptance, results, strict=True)
    ]
