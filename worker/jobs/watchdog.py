"""One round of the watchdog. Each unfinished session's `sync` gives its verdict; the rest is what a crash left."""

from shunter.shared.errors import UnavailableError
from shunter.shared.lifecycle import alerts, spending, watch
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job
from shunter.worker.jobs.catch_up import sweep


@job()
def watchdog(runtime: Runtime, due: float) -> None:
    outage = _outage(runtime)

    def do_round(tx: Transition) -> None:
        if not watch.tick(tx, due, host_is_up=outage is None):
            return
        tx.write("ZREMRANGEBYSCORE", tx.keys.failed_jobs, 0, tx.now)  # RQ scores them by when they expire
        if not spending.over_day_budget(tx):
            alerts.clear(tx, alerts.DAY_BUDGET)
        if outage:
            alerts.sound(tx, alerts.HOST, f"{outage}. Messages wait, and work goes on when it is back.")
        else:
            sweep(tx)

    transact(runtime.store, do_round)


def _outage(runtime: Runtime) -> str | None:
    try:
        runtime.host.version()
    except UnavailableError as error:
        return str(error)
    return None
