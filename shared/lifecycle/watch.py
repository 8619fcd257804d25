"""The watchdog's clock. Whoever moves it on sets the next timer, so there is one round however many schedulers run."""

from shunter.shared.records.installation import ONLY, WatchdogClock
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import Transition

_OVERDUE_SECONDS = 5


def claim_round(tx: Transition, due: float) -> bool:
    """Whether the round set for `due` is still to be done. If so, the next is set."""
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
