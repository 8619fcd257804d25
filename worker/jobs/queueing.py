"""Jobs that move work along and call no host: admitting attempts, passing a status on, and ending a wait."""

from shunter.shared.lifecycle import asks, attempts, fixing, pause, slots, subtasks, waits
from shunter.shared.records.ask import Ask
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.wait import WaitKind
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact


def admit(runtime: Runtime) -> None:
    pause.check(runtime.store)
    while transact(runtime.store, _admit_next):
        pass


def _admit_next(tx: Transition) -> bool:
    for attempt in tx.get_all(Attempt, [attempt.id for attempt in slots.queue(tx.store)]):
        if attempt.phase is Phase.QUEUED and slots.admit(tx, attempt):
            waits.admitted(tx, tx.get(Session, attempt.session_id))
            return True
        if attempt.wait and attempt.wait.kind is WaitKind.THREAD_BUDGET:  # which others have used up meanwhile
            attempts.block_if_over_budget(tx, attempt)
    return False


def propagate_status(runtime: Runtime, ticket_id: str) -> None:
    def propagate(tx: Transition) -> None:
        subtasks.propagate_status(tx, ticket := tx.get(Ticket, ticket_id))
        if ticket.status.final:
            fixing.take_up(tx, ticket, ticket.status)

    transact(runtime.store, propagate)


def expire_ask(runtime: Runtime, ask_id: str) -> None:
    transact(runtime.store, lambda tx: asks.expire(tx, tx.get(Ask, ask_id)))
