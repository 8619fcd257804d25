"""Redis's time, which is the only one that machines agree on."""

import time
from typing import Any

_TRUSTED_SECONDS = 1.0


class Clock:
    def __init__(self, redis: Any) -> None:
        self._redis = redis
        self._reading = (0.0, 0.0)  # a local time, and what Redis's clock read then

    def now(self) -> float:
        """Redis is asked about once a second, and again whenever the local clock has jumped."""
        local, remote = self._reading
        if not 0 <= time.time() - local < _TRUSTED_SECONDS:
            local = time.time()
            seconds, microseconds = self._redis.time()
            self._reading = local, remote = local, seconds + microseconds / 1e6
        return remote + time.time() - local
