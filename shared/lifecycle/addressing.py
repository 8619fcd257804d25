"""Finds the Workers that a message is for, when it names a ticket or a place."""

from collections.abc import Collection

from shunter.shared.lifecycle import attempts, direct, subtasks, threads, tickets
from shunter.shared.records import indexes
from shunter.shared.records.aim import Aim, Resolved
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.store.transition import Transition

_PLACES_KEPT = 20
_TICKETS_SEARCHED = 100


def by_place(tx: Transition, thread: Thread, trigger_id: str, aim: Aim, there: Collection[str]) -> None:
    """`there` are the Workers that the host has found to be in the place."""
    workers = tx.get_all(Session, thread.workers)
    for worker in workers:
        if worker.id in there and aim.place and aim.place not in worker.work.places:
            worker.work.places = tickets.both_ends([*worker.work.places, aim.place], _PLACES_KEPT)
    thread.resolved = Resolved(trigger_id=trigger_id, workers=list(there))
    if len(thread.resolved.workers) < len(workers):  # or the Router's hint would lead to the others' place
        project = tx.options.projects.get(aim.project or "")
        thread.directory = project.directory if project else None


def by_ticket(tx: Transition, thread: Thread, trigger_id: str, ticket_id: str) -> None:
    """Has the message go to the Worker that has the ticket's work now, or to a new one that goes on from it."""
    ticket = latest_of(tx, tx.get(Ticket, ticket_id))
    worker = attempts.last_worker(tx, ticket) if ticket.attempts else None
    if worker and not worker.retired:
        thread.workers += [worker.id] * (worker.id not in thread.workers)
        thread.resolved = Resolved(trigger_id=trigger_id, workers=[worker.id])
    elif worker and ticket.status.final:
        _go_on(tx, thread, ticket, worker)
    else:
        why = f"{ticket.id} has no Worker; `shunter retry {ticket.id}` gives it one"
        threads.refuse_waiting(tx, thread, why, first_only=True)


def latest_of(tx: Transition, ticket: Ticket) -> Ticket:
    """Gives the last of the follow-ups and retries that have come of the same request."""
    listed = tx.store.listed(indexes.thread_tickets(ticket.thread_id), _TICKETS_SEARCHED, newest_first=True)
    later = (other for other in tx.store.get_all(Ticket, listed) if other.request_id == ticket.request_id)
    return tx.get(Ticket, next(later, ticket).id)


def _go_on(tx: Transition, thread: Thread, closed: Ticket, like: Session) -> None:
    same = closed.model_dump(include={"directory", "priority", "in_place"})
    if closed.status is not Status.DONE:
        same |= closed.model_dump(include={"title", "objective", "is_verbatim", "acceptance"})
    ticket = direct.open_for_waiting(tx, thread, f"to go on from {closed.id}", first_id=closed.request_id, **same)
    ticket.triggers = tickets.both_ends([*closed.triggers, *ticket.triggers], tickets.TRIGGERS_KEPT)
    subtasks.start_from(tx, ticket, closed)
    task = f"Another Worker began this, as {closed.id}, which is {closed.status}. Go on as the last message asks."
    attempts.dispatch(tx, ticket, task=task, title=ticket.title, agent=like.agent, model=like.model, by=tickets.SHUNTER)
