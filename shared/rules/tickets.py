"""How a ticket may move, and when two requests are the same."""

from shunter.shared import ids
from shunter.shared.errors import ConflictError
from shunter.shared.records.ticket import Status, Ticket

_FINAL = frozenset(status for status in Status if status.final)

MOVES = {
    Status.OPEN: _FINAL | {Status.IN_PROGRESS},
    Status.IN_PROGRESS: _FINAL | {Status.BLOCKED},
    Status.BLOCKED: _FINAL | {Status.IN_PROGRESS},
}
SHUNTERS_OWN_MOVES = {(Status.IN_PROGRESS, Status.OPEN), (Status.OPEN, Status.BLOCKED)}


def check_move(ticket: Ticket, to: Status, *, by_shunter: bool) -> None:
    allowed = MOVES.get(ticket.status, frozenset())
    if to in allowed or (by_shunter and (ticket.status, to) in SHUNTERS_OWN_MOVES):
        return
    if ticket.status.final:
        advice = f"that is final. For more work make a new ticket, or run `shunter retry {ticket.id}`"
    else:
        advice = f"it can become {', '.join(status for status in Status if status in allowed)}, but not {to}"
    raise ConflictError(f"{ticket.id} is {ticket.status}: {advice}", code="tickets.invalid_status")


def dedupe_key(source: str, thread_id: str, objective: str) -> str:
    return ids.digest(source, thread_id, " ".join(objective.casefold().split()), length=16)
