"""Passes a ticket's state on to its parent, its children and the tickets that come after it."""

from shunter.shared.lifecycle import subtasks
from shunter.shared.records.ticket import Ticket
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import transact
from shunter.worker.job import job


@job()
def pass_on(runtime: Runtime, ticket_id: str) -> None:
    transact(runtime.store, lambda tx: subtasks.propagate_status(tx, tx.get(Ticket, ticket_id)))
