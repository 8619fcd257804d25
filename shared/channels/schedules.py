"""Keeps the schedules of cron and polled sources. Whoever moves one on sets its next timer, so a tick happens once."""

from datetime import datetime
from zoneinfo import ZoneInfo

from shunter.shared.channels.records import Schedule
from shunter.shared.config.sources import CronSource, GitHubSource, Source
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import Transition

_OVERDUE_SECONDS = 5
_POLLERS_SECONDS = 120

Ticking = CronSource | GitHubSource


def ticking(source: Source | None) -> Ticking | None:
    if isinstance(source, GitHubSource):
        return source if source.mode == "poll" else None
    return source if isinstance(source, CronSource) else None


def keep_armed(tx: Transition, name: str, source: Ticking) -> None:
    """Starts the ticks, and starts them again if a timer is lost or the config has changed."""
    terms = f"{source.schedule} {source.timezone}" if isinstance(source, CronSource) else f"{source.poll_seconds:g} s"
    schedule = tx.find(Schedule, name) or tx.add(Schedule(id=name, terms=""))
    if schedule.terms != terms:
        schedule.terms = terms
        if schedule.job_id:
            tx.unschedule(schedule.job_id)
        _arm(tx, schedule, next_after(source, tx.now) if isinstance(source, CronSource) else tx.now)
    elif max(schedule.due, schedule.polling_until) < tx.now - _OVERDUE_SECONDS:
        tx.enqueue(Job.TICK, name, schedule.due)


def tick(tx: Transition, name: str, source: Ticking, due: float) -> Schedule | None:
    """Takes the tick set for `due`, or gives None if it is done.

    The next counts from now, so downtime leaves one to make up.
    """
    schedule = tx.find(Schedule, name)
    if schedule is None or schedule.due != due:
        return None
    _arm(tx, schedule, next_after(source, max(tx.now, due)))
    return schedule


def claim_poll(tx: Transition, name: str, due: float, poller: str) -> bool:
    """Claims a round, one at a time as GitHub asks. Its tick is taken when it ends, so a killed one is done again."""
    schedule = tx.find(Schedule, name)
    if schedule is None or schedule.due != due or (schedule.poller != poller and tx.now < schedule.polling_until):
        return False
    schedule.poller, schedule.polling_until = poller, tx.now + _POLLERS_SECONDS
    return True


def next_after(source: Ticking, now: float) -> float:
    if isinstance(source, GitHubSource):
        return now + source.poll_seconds
    from cronsim import CronSim

    times = CronSim(source.schedule, datetime.fromtimestamp(now, ZoneInfo(source.timezone)))
    # In the hour that the clocks repeat, a time later on the dial can be one that has passed.
    return next(at for time in times if (at := time.timestamp()) > now)


def _arm(tx: Transition, schedule: Schedule, due: float) -> None:
    schedule.poller, schedule.polling_until = None, 0
    schedule.due, schedule.job_id = due, tx.schedule(JobCall(Job.TICK, (schedule.id, due)), at=due)
