"""An rq-scheduler that moves due timers in Lua. Only this module uses the scheduler's internals.

The stock one takes a lock, fires up to a second early, and can double a job if it is killed.
"""

import threading
from typing import Any

from rq.job import Job
from rq.serializers import JSONSerializer
from rq_scheduler.scheduler import Scheduler

from shunter.shared.runtime import Runtime
from shunter.shared.store.connection import connect, exchange, lua

# A timer set further ahead than this fires on time; a nearer one is at most this late.
_LONGEST_WAIT_SECONDS = 0.2


class JsonJob(Job):
    """rq-scheduler has no serializer option, and would read and write pickle."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        keywords["serializer"] = JSONSerializer
        super().__init__(*args, **keywords)


class Timers(Scheduler):
    def __init__(self, runtime: Runtime) -> None:
        keys = runtime.store.keys
        redis = connect(runtime.machine.redis_url, decode=False)
        super().__init__(keys.queue_name, connection=redis, job_class=JsonJob)
        self.scheduled_jobs_key = keys.timers
        self._fire = ("EVAL", lua("due"), 4, keys.timers, keys.queue, keys.leases, keys.failed_jobs)

    def fire_and_wait(self, stopping: threading.Event) -> None:
        [milliseconds] = exchange(self.connection, self._fire)
        stopping.wait(_LONGEST_WAIT_SECONDS if milliseconds < 0 else min(milliseconds / 1000, _LONGEST_WAIT_SECONDS))
