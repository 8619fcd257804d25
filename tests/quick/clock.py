"""A clock that moves only when it is told to."""

import threading
import time
from datetime import UTC, datetime

_NOON = datetime(2030, 1, 7, 12, tzinfo=UTC).timestamp()
_TICK = 1e-5  # at each reading, so that things are ordered by their times


class Clock:
    def __init__(self):
        self.now = _NOON

    def read(self):
        self.now += _TICK
        return self.now

    def install(self, monkeypatch, *, sleep):
        """Replaces time for this thread alone: other tests' servers have threads in the same process."""
        for name, stand_in in {"time": self.read, "monotonic": self.read, "sleep": sleep}.items():
            monkeypatch.setattr(time, name, _in_this_thread(stand_in, getattr(time, name)))


def _in_this_thread(stand_in, real):
    thread = threading.get_ident()
    return lambda *arguments: (stand_in if threading.get_ident() == thread else real)(*arguments)
