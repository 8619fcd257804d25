"""An rq-scheduler that moves due timers in Lua.

The stock one takes a lock, fires up to a second early, and can double a job if it is killed.
"""

import threading

from shunter.shared.runtime import Runtime
from shunter.shared.store.connection import exchange, lua
from shunter.shared.store.timers import StoredTimers

# A timer set further ahead than this fires on time; a nearer one is at most this late.
_LONGEST_WAIT_SECONDS = 0.2


class Timers(StoredTimers):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime.store)
        keys = runtime.store.keys
        self._fire = ("EVAL", lua("due"), 4, keys.timers, keys.queue, keys.leases, keys.failed_jobs)

    def fire_and_wait(self, stopping: threading.Event) -> None:
        [milliseconds] = exchange(self.connection, self._fire)
        stopping.wait(_LONGEST_WAIT_SECONDS if milliseconds < 0 else min(milliseconds / 1000, _LONGEST_WAIT_SECONDS))
