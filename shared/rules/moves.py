"""The legal moves of tickets and attempts. docs/states.md draws them."""

from shunter.shared.errors import ConflictError
from shunter.shared.records.attempt import Attempt, Phase, WorkerState
from shunter.shared.records.ticket import Status, Ticket

_FINAL = frozenset(status for status in Status if status.final)

TICKET_MOVES = {
    Status.OPEN: _FINAL | {Status.IN_PROGRESS},
    Status.IN_PROGRESS: _FINAL | {Status.BLOCKED},
    Status.BLOCKED: _FINAL | {Status.IN_PROGRESS},
}
SHUNTERS_OWN_MOVES = {(Status.IN_PROGRESS, Status.OPEN), (Status.OPEN, Status.BLOCKED)}


# From each phase, the phases that an attempt may enter, each with its cause.
ATTEMPT_MOVES = {
    Phase.QUEUED: {
        Phase.STARTING: "admitted, with something to make",
        Phase.RUNNING: "admitted",
        Phase.VERIFYING: "admitted, with its checks to go on",
        Phase.WAITING: "a run that a person began is blocked",
        Phase.ENDED: "closed or aborted",
    },
    Phase.STARTING: {
        Phase.QUEUED: "its directory is in use, or its host or sandbox is down",
        Phase.RUNNING: "its workspace and session are made",
        Phase.VERIFYING: "a run that a person began reports",
        Phase.WAITING: "its setup needs a domain, or a person's run is blocked",
        Phase.ENDED: "it cannot start, or is closed or aborted",
    },
    Phase.RUNNING: {
        Phase.QUEUED: "over budget, or its provider refuses",
        Phase.STARTING: "its workspace is gone, or its sandbox is outdated",
        Phase.VERIFYING: "it reports, with work to commit or check",
        Phase.WAITING: "it asks, is blocked or is interrupted",
        Phase.ENDED: "done, failed, closed or aborted",
    },
    Phase.VERIFYING: {
        Phase.RUNNING: "sent back",
        Phase.WAITING: "it is blocked, or a check needs a domain",
        Phase.ENDED: "done, failed, closed or aborted",
    },
    Phase.WAITING: {
        Phase.QUEUED: "woken, and not yet admitted",
        Phase.STARTING: "woken, with something to make",
        Phase.RUNNING: "woken",
        Phase.VERIFYING: "a domain that its checks need is answered",
        Phase.ENDED: "closed or aborted",
    },
    Phase.ENDED: {},
}


def check_attempt_move(attempt: Attempt, to: Phase) -> None:
    """Refuses a move that is not in the table. An attempt may stay in any phase but the last, for a new reason."""
    if to not in ATTEMPT_MOVES[attempt.phase] and (to is not attempt.phase or to is Phase.ENDED):
        raise ConflictError(f"the attempt {attempt.id} is {attempt.phase}, and cannot become {to}")


def worker_state(attempt: Attempt, ticket: Ticket) -> WorkerState:
    """Derives a Worker's state from its latest attempt."""
    if attempt.end:
        return attempt.end.state
    is_held = attempt.phase is Phase.QUEUED and ticket.status is Status.BLOCKED
    return WorkerState.IDLE if is_held or attempt.phase is Phase.WAITING else WorkerState.RUNNING


def check_ticket_move(ticket: Ticket, to: Status, *, by_shunter: bool) -> None:
    allowed = TICKET_MOVES.get(ticket.status, frozenset())
    if to in allowed or (by_shunter and (ticket.status, to) in SHUNTERS_OWN_MOVES):
        return
    if ticket.status.final:
        advice = f"that is final. For more work make a new ticket, or run `shunter retry {ticket.id}`"
    else:
        advice = f"it can become {', '.join(status for status in Status if status in allowed)}, but not {to}"
    raise ConflictError(f"{ticket.id} is {ticket.status}: {advice}", code="tickets.invalid_status")
