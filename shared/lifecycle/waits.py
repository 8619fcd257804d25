"""An attempt that waits, and how it goes on.

| Waits for                   | Phase   | Its run      | Goes on when                 |
| a follow-up                 | waiting | ended        | mail wakes it                |
| an answer to its request    | waiting | alive        | that is given, and admitted  |
| budget, a provider, another | queued  | ended or cut | the admission rule allows it |
"""

from shunter.shared.lifecycle import mailing, slots, spending, tickets
from shunter.shared.lifecycle.attempts import request_slot, set_state, ticket_of
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.mail import MailKind
from shunter.shared.records.session import Session, WorkerState
from shunter.shared.records.thread import Thread
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.records.trigger import Stage
from shunter.shared.store import receipts, streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition


def suspend(tx: Transition, worker: Session, reason: str) -> None:
    """The attempt waits, holding no slot, until mail wakes it."""
    slots.release(tx, tx.get(Attempt, worker.work.attempt_id), Phase.WAITING, reason)
    set_state(tx, worker, WorkerState.IDLE)


def wait_for_person(tx: Transition, worker: Session, reason: str) -> None:
    """Its run is alive on the host, and goes on once it has an answer."""
    ticket = ticket_of(tx, worker)
    if not ticket.goes_on or worker.work.state is not WorkerState.IDLE:
        tickets.move(tx, ticket, Status.BLOCKED, reason)
        ticket.goes_on = True
        suspend(tx, worker, reason)


def ask_to_go_on(tx: Transition, worker: Session) -> None:
    attempt = tx.get(Attempt, worker.work.attempt_id)
    if attempt.phase is Phase.WAITING and request_slot(tx, attempt, worker.work.answering):
        admitted(tx, worker)


def resume(tx: Transition, worker: Session) -> None:
    """Its run has gone on, perhaps on an answer given in OpenCode, so it has a slot whether or not one is free."""
    slots.take(tx, tx.get(Attempt, worker.work.attempt_id))
    admitted(tx, worker)


def admitted(tx: Transition, worker: Session) -> None:
    if worker.work.state is WorkerState.IDLE:
        tickets.move(tx, ticket_of(tx, worker), Status.IN_PROGRESS, "the Worker goes on")
        set_state(tx, worker, WorkerState.RUNNING)
    tx.enqueue(Job.DISPATCH if worker.needs_starting else Job.SYNC if worker.work.asks else Job.DELIVER, worker.id)


def requeue(tx: Transition, worker: Session, why: str, status: Status) -> None:
    """Sends a Worker back to the queue, with the mail that will continue it once the admission rule allows."""
    attempt, ticket = tx.get(Attempt, worker.work.attempt_id), ticket_of(tx, worker)
    slots.release(tx, attempt, Phase.QUEUED, why)
    tickets.move(tx, ticket, status, why)
    set_state(tx, worker, WorkerState.IDLE if status is Status.BLOCKED else WorkerState.RUNNING)
    streams.append_mail(tx, worker.mailbox, mailing.compose(MailKind.CONTINUE))
    triggers = worker.work.answering or ticket.triggers
    receipts.note(tx, triggers, Stage.WAITING, why)
    if status is Status.BLOCKED:
        tickets.tell_thread(tx, ticket, why, triggers)
    else:
        mailing.explain_wait(tx, tx.get(Thread, ticket.thread_id), why, triggers)


def grant(tx: Transition, ticket: Ticket, dollars: float | None, *, by: str) -> None:
    spending.grant_ticket(tx, ticket, dollars)
    tickets.annotate(tx, ticket, by, "granted more budget")
    ticket.goes_on |= any(attempt.phase is Phase.QUEUED for attempt in tx.get_all(Attempt, ticket.attempts[-1:]))
