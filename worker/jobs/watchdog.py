"""One round of the watchdog. It looks at every host, and finds whatever a crash left behind."""

from shunter.shared.lifecycle import alerts, spending, watch
from shunter.shared.records import indexes
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job

_OLDEST_PENDING = 1000


@job()
def watchdog(runtime: Runtime, due: float) -> None:
    transact(runtime.store, lambda tx: _do_round(tx, due))


def _do_round(tx: Transition, due: float) -> None:
    if not watch.claim_round(tx, due):
        return
    for host in tx.options.host_names:
        tx.enqueue(Job.CHECK_HOST, host)
    for router in tx.store.listed(indexes.ROUTERS):
        for thread_id in streams.pending_threads(tx.store, router, _OLDEST_PENDING):
            tx.enqueue(Job.ROUTE, thread_id)
    tx.write("ZREMRANGEBYSCORE", tx.keys.failed_jobs, 0, tx.now)  # RQ scores them by when they expire
    if not spending.over_day_budget(tx):
        alerts.clear(tx, alerts.DAY_BUDGET)
    if tx.options.retain_days:
        tx.enqueue(Job.RETAIN)
