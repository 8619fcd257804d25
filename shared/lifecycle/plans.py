"""A Worker that may only read: its plan waits for a person, and their approval starts the work."""

from shunter.shared.errors import ConflictError
from shunter.shared.lifecycle import attempts, mailing, tickets
from shunter.shared.records.aim import Mode
from shunter.shared.records.mail import MailKind
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.records.wait import WaitKind
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition


def how_to_answer(ticket_id: str) -> str:
    return f"`shunter approve {ticket_id}`, or `go` on its thread, starts the work. Any other message amends the plan."


def awaits_approval(tx: Transition, worker: Session) -> bool:
    return (wait := attempts.of(tx, worker).wait) is not None and wait.kind is WaitKind.PLAN


def approve(tx: Transition, ticket: Ticket, *, by: str, words: str = "") -> None:
    worker = _planner(tx, ticket)
    attempts.set_mode(worker, ticket, Mode.WORK)
    tickets.annotate(tx, ticket, by, "approved the plan")
    tickets.note_agreed(ticket, f"The plan, which the requester approved: {ticket.summary}\n{words}".strip())
    streams.append_mail(tx, worker.mailbox, mailing.compose(MailKind.PLAN_APPROVED, quote=words))
    mailing.cancel_timers(tx, worker.id)
    if attempts.start(tx, worker, ()):
        tx.enqueue(Job.DELIVER, worker.id)


def reject(tx: Transition, ticket: Ticket, *, by: str, words: str) -> None:
    _planner(tx, ticket)
    attempts.close_ticket(tx, ticket, Status.CANCELLED, words or "its plan was turned down", by=by)


def _planner(tx: Transition, ticket: Ticket) -> Session:
    worker = attempts.worker_of(tx, ticket)
    if worker is None or not awaits_approval(tx, worker):
        why = "its plan is not ready" if ticket.mode is Mode.PLAN and worker else f"it is {ticket.status}"
        raise ConflictError(f"{ticket.id} has no plan that waits for approval: {why}")
    return worker
