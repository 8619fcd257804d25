"""One round of the watchdog. It finds whatever a crash or a missed event left behind."""

from shunter.shared.lifecycle import watch
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job
from shunter.worker.jobs.catch_up import sweep


@job()
def watchdog(runtime: Runtime, due: float) -> None:
    def do_round(tx: Transition) -> None:
        if watch.tick(tx, due):
            sweep(tx)

    transact(runtime.store, do_round)
