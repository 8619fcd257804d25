"""Sessions that could not be made, were deleted, or had to be stopped. What they never read goes to someone else."""

from shunter.shared.lifecycle import attempts, mailing, reports, tickets, turns
from shunter.shared.records.mail import MailKind
from shunter.shared.records.session import Role, Run, Session, WorkerState
from shunter.shared.records.ticket import Status
from shunter.shared.records.trigger import Route, Stage
from shunter.shared.rules.outcomes import Conclusion
from shunter.shared.store import receipts, streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition


def dispatch_failed(tx: Transition, worker: Session, cause: str) -> None:
    ticket, why = attempts.ticket_of(tx, worker), f"no Worker could be made: {cause}"
    if ticket.status is Status.IN_PROGRESS:
        tickets.move(tx, ticket, Status.OPEN, why)
    attempts.stop(tx, worker, WorkerState.FAILED, why)
    owed = ticket.triggers[-1:]
    receipts.note(tx, owed, Stage.ROUTED, f"back to the Router: {why}", route=Route.ROUTER)
    notice = mailing.compose(
        MailKind.DISPATCH_FAILED, ticket.thread_id, triggers=owed, quote=cause, ticket_id=ticket.id
    )
    mailing.to_router(tx, ticket.router, notice)


def lose_worker(tx: Transition, worker: Session, why: str) -> None:
    if worker.work.state.ended:
        attempts.stop(tx, worker, worker.work.state, why)
    else:
        reports.settle(tx, worker, Conclusion(Status.FAILED, why))


def session_gone(tx: Transition, session: Session) -> None:
    if session.gone:
        return
    session.gone = True
    if session.role is Role.WORKER:
        lose_worker(tx, session, "the Worker's session was deleted on the host")
    else:
        turns.lose(tx, session)
    stopped(tx, session)


def stopped(tx: Transition, session: Session) -> None:
    """The session is quiet, and can no longer read the batches that it has."""
    streams.clear_pending(tx, session.router, (mail for batch in session.batches for mail in batch.mail))
    if session.role is Role.WORKER:
        attempts.let_go(tx, session)
    else:
        tx.enqueue(Job.DELIVER, session.id)
    session.batches, session.run, session.stopping = [], Run(), False
