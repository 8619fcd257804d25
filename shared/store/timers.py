"""Lists and cancels timers through rq-scheduler. It imports RQ, which is slow to load, so commands import it late.

A transition sets and cancels its timers by writing the same keys itself, so that they are part of its commit.
"""

from datetime import UTC
from typing import Any

from redis import Redis
from redis.client import NEVER_DECODE
from rq.job import Job
from rq.serializers import JSONSerializer
from rq_scheduler.scheduler import Scheduler

from shunter.shared.store.jobs import JobCall
from shunter.shared.store.reader import Store


class JsonJob(Job):
    """Reads and writes a job as JSON. rq-scheduler has no serializer option, and would use pickle."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        keywords["serializer"] = JSONSerializer
        super().__init__(*args, **keywords)


class _BytesRedis(Redis):
    """Answers in bytes, as RQ wants, over a pool whose connections decode."""

    def execute_command(self, *args: Any, **options: Any) -> Any:
        return super().execute_command(*args, **options, **{NEVER_DECODE: True})


class StoredTimers(Scheduler):
    """Points rq-scheduler at one namespace's timers."""

    def __init__(self, store: Store) -> None:
        redis = _BytesRedis(connection_pool=store.redis.connection_pool)
        super().__init__(store.keys.queue_name, connection=redis, job_class=JsonJob)
        self.scheduled_jobs_key = store.keys.timers

    def cancel(self, job: Job | str) -> None:
        """Cancels a timer and deletes its job, which the stock one would leave for ever."""
        super().cancel(job)
        self.connection.delete(JsonJob.key_for(job if isinstance(job, str) else job.id))


class TimerList(StoredTimers):
    """Reads the timers, and changes none."""

    def soonest(self, count: int) -> list[tuple[JobCall, float]]:
        """Gives each one's call and time. One that has fired since the list was read is left out."""
        found = self.get_jobs(with_times=True, offset=0, length=count)
        return [(JobCall.parse(job.description), at.replace(tzinfo=UTC).timestamp()) for job, at in found]

    def cancel(self, job: Job | str) -> None:
        """Does nothing. `get_jobs` cancels a timer whose job has finished, but its name may have been set again."""
