"""Puts changes onto a tip, each as one commit. Merging and publishing both go through here."""

from collections.abc import Sequence

from shunter.shared.lifecycle import changes
from shunter.shared.records.merge import Squash
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.workspace import Workspace
from shunter.shared.runtime import Runtime
from shunter.shared.text import one_line
from shunter.shared.workspace import commands, preparing, script

_SUBJECT_CHARACTERS = 100
_MOST_LISTED = 10


def squash(
    runtime: Runtime, workspace: Workspace, squashes: Sequence[Squash], *, tip: str, base: str, at: float, pin: str
) -> script.Answers:
    """Answers, about each ticket, with its `result`, or git's `complaint` and each file with a `conflict`.

    One that needs a change which did not fit gets no answer. `base` is the operator's own, which the tip is or extends.
    """
    return commands.run_script(
        runtime,
        "squash",
        workspace.id,
        {},
        **preparing.confined_paths(runtime, workspace),
        tip=tip,
        base=base,
        time=int(at),
        pin=pin,
        caches=(),
        changes=[" ".join([it.ticket_id, it.commit, ",".join(it.needs) or "-", *it.excluded]) for it in squashes],
        **{f"message_{it.ticket_id}": it.message for it in squashes},
    )


def message(tickets: Sequence[Ticket], given: str | None = None) -> str:
    """Describes the work of these tickets, oldest first, as one commit. The first names it, and the rest are listed."""
    asked_for = [ticket for ticket in tickets if not ticket.fixes] or list(tickets)
    subjects = (one_line(changes.of(ticket).subject or ticket.title, _SUBJECT_CHARACTERS) for ticket in asked_for)
    subject, *others = [given] if given else dict.fromkeys(subjects)
    body = "\n".join(f"- {other}" for other in others[:_MOST_LISTED])
    trailers = "\n".join(f"Shunter-Ticket: {ticket.id}" for ticket in asked_for)
    return "\n\n".join(filter(None, [subject, body, trailers]))
