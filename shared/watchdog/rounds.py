"""Runs the watchdog's rounds. Whoever moves their clock on sets the next timer, so each round happens once."""

from shunter.shared.lifecycle import alerts, spending
from shunter.shared.records import indexes
from shunter.shared.records.installation import ONLY, WatchdogClock
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import Transition, transact

_OLDEST_PENDING = 1000

_OVERDUE_SECONDS = 5


def watchdog(runtime: Runtime, due: float) -> None:
    transact(runtime.store, lambda tx: _do_round(tx, due))


def _do_round(tx: Transition, due: float) -> None:
    if not claim_round(tx, due):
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
        tx.enqueue(Job.PRUNE)


def claim_round(tx: Transition, due: float) -> bool:
    """Tells whether the round set for `due` is still to be done. If so, sets the next."""
    clock = tx.find(WatchdogClock, ONLY)
    if clock is None or clock.due != due:
        return False
    _arm(tx, clock, tx.now + tx.options.watchdog.interval_seconds)
    return True


def keep_armed(tx: Transition) -> None:
    """Starts the rounds, and starts them again if a timer is lost or the interval was shortened."""
    clock = tx.find(WatchdogClock, ONLY) or tx.add(WatchdogClock(id=ONLY, due=0))
    if not tx.now - _OVERDUE_SECONDS < clock.due < tx.now + tx.options.watchdog.interval_seconds + _OVERDUE_SECONDS:
        _arm(tx, clock, tx.now)


def _arm(tx: Transition, clock: WatchdogClock, due: float) -> None:
    if clock.job_id:
        tx.unschedule(clock.job_id)
    clock.due = due
    clock.job_id = tx.schedule(JobCall(Job.WATCHDOG, (due,)), at=due)
