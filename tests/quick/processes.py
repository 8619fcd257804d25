"""Does the work of the `worker` and `scheduler` processes in the test's own thread."""

from contextlib import suppress
from itertools import count

from quick.host import NoMoreEventsError
from shunter.scheduler.host_events import Listener
from shunter.shared.store.connection import lua
from shunter.shared.store.timers import JsonJob
from shunter.shared.store.transition import transact
from shunter.shared.watchdog import rounds

_MOST_JOBS_AT_ONE_INSTANT = 500


class Processes:
    def __init__(self, runtime, bytes_redis, clock):
        self.runs_of_each_job = 1
        self.history = []
        self.in_a_job = False
        self._redis, self._keys, self._clock = bytes_redis, runtime.store.keys, clock
        self._listener, self._executions = Listener(runtime), count()
        # `status` looks for a worker process.
        runtime.store.redis.zadd(self._keys.heartbeats, {"worker quick:1": "+inf", "scheduler quick:2": "+inf"})
        transact(runtime.store, rounds.keep_armed)

    def run_jobs(self):
        """Hears the host's events and runs jobs, until there are none of either."""
        lease = b""
        for _ in range(_MOST_JOBS_AT_ONE_INSTANT):
            with suppress(NoMoreEventsError):
                self._listener.listen()
            arguments = (lease, next(self._executions), 5, "quick", "")
            if not (claimed := self._redis.eval(lua("claim"), 2, self._keys.queue, self._keys.leases, *arguments)):
                return
            lease, fields = claimed
            job = JsonJob(lease.partition(b":")[0].decode(), connection=self._redis)
            job.restore({b"data": dict(zip(fields[::2], fields[1::2], strict=True))[b"data"]})
            self.history.append(job)
            for _ in range(self.runs_of_each_job):
                self.perform(job)
        raise AssertionError(f"the jobs never end: {[(job.kwargs, job.args) for job in self.history[-6:]]}")

    def perform(self, job):
        self.in_a_job = True
        try:
            job.perform()
        finally:
            self.in_a_job = False

    def fire_next_timers(self, until):
        """Moves the clock to the next timer, and queues what is due. False if there is none before `until`."""
        keys = self._keys
        due = self._redis.zrangebyscore(keys.timers, "-inf", until, 0, 1, withscores=True)
        self._clock.now = max(self._clock.now, due[0][1] if due else until)
        if due:
            self._redis.eval(lua("due"), 4, keys.timers, keys.queue, keys.leases, keys.failed_jobs)
        return bool(due)
