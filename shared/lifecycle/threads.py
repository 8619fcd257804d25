"""Tells whether a thread has work in hand, and stops that work."""

from shunter.shared.lifecycle import attempts, mailing, sealing, tickets
from shunter.shared.records.attempt import WorkerState
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.records.trigger import Route, Stage
from shunter.shared.store import attachments, receipts, streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition


def is_unfinished(store: Store, thread: Thread) -> bool:
    """Tells whether a thread has work. That begins when a trigger is accepted, since its ticket may be a turn away."""
    return bool(thread.unfinished or thread.deciding or streams.waiting(store, thread))


def stop(tx: Transition, thread: Thread, why: str) -> bool:
    """Cancels all its work and mutes it. Says whether the thread has been told."""
    thread.muted = why
    drop_waiting(tx, thread, why)
    unfinished = tx.get_all(Ticket, thread.unfinished.values())
    for ticket in unfinished:
        attempts.close_ticket(tx, ticket, Status.CANCELLED, why, by=tickets.SHUNTER)
    for worker in tx.get_all(Session, thread.workers):
        if not worker.retired:
            attempts.stop(tx, worker, WorkerState.ABORTED, why)
    return bool(unfinished)


def drop_waiting(tx: Transition, thread: Thread, why: str, *, first_only: bool = False) -> list[str]:
    dropped: list[str] = []
    while mail := [*thread.returned, *(waiting := streams.waiting_triggers(tx.store, thread)).values()]:
        mail = mail[:1] if first_only else mail
        dropped += sealing.consume_triggers(tx, thread, waiting, len(mail))
        streams.clear_pending(tx, thread.router, mail)
        if first_only:
            tx.enqueue(Job.ROUTE, thread.id)
            break
    attachments.remove_of_triggers(tx, dropped)
    receipts.note(tx, dropped, Stage.DROPPED, why, route=Route.DROPPED)
    return dropped


def refuse_waiting(tx: Transition, thread: Thread, why: str, *, first_only: bool = False) -> None:
    if dropped := drop_waiting(tx, thread, why, first_only=first_only):
        mailing.to_thread(tx, thread.id, f"I cannot take this on: {why}.", dropped)


def cancel_if_stopped(tx: Transition, worker: Session) -> bool:
    """Cancels a Worker that a Router dispatched in the turn that it was taking when the thread was stopped."""
    why, ticket = tx.get(Thread, worker.work.thread_id).muted, attempts.ticket_of(tx, worker)
    if why is None or ticket.retry_of:
        return False
    attempts.close_ticket(tx, ticket, Status.CANCELLED, why, by=tickets.SHUNTER)
    return True
