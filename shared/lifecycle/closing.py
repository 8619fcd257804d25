"""Closing a ticket from outside its Worker."""

from shunter.shared.lifecycle import attempts, tickets
from shunter.shared.records.session import WorkerState
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.store.transition import Transition


def close_ticket(tx: Transition, ticket: Ticket, outcome: Status, summary: str, *, by: str) -> None:
    tickets.move(tx, ticket, outcome, summary, by=by)
    ticket.summary = summary
    if worker := attempts.worker_of(tx, ticket):
        why = f"its ticket was closed as {outcome}"
        if outcome is Status.DONE and worker.made and worker.work.state is WorkerState.IDLE and not worker.busy:
            attempts.end(tx, worker, WorkerState.DONE, why)
        else:
            attempts.stop(tx, worker, WorkerState.ABORTED, why)
    tickets.tell_thread(tx, ticket, summary)
