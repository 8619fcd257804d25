"""Starts the attempts that wait, in turn, for as long as any can run."""

from shunter.shared.lifecycle import pause, slots, waits
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.session import Session
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job


@job()
def admit(runtime: Runtime) -> None:
    pause.check(runtime.store)
    while transact(runtime.store, _admit_next):
        pass


def _admit_next(tx: Transition) -> bool:
    for attempt in tx.get_all(Attempt, [attempt.id for attempt in slots.queue(tx.store)]):
        if attempt.phase is Phase.QUEUED and slots.admit(tx, attempt):
            waits.admitted(tx, tx.get(Session, attempt.session_id))
            return True
    return False
