"""Reading state, with no promise that it stays as read."""

import time
from collections.abc import Iterable
from typing import Any, TypeVar

from shunter.shared.config import Options
from shunter.shared.errors import NotFoundError
from shunter.shared.records.base import Record
from shunter.shared.store.connection import lua
from shunter.shared.store.keys import Keys
from shunter.shared.store.pressure import Pressure

R = TypeVar("R", bound=Record)

_CLOCK_TRUSTED_SECONDS = 1.0


class Store:
    def __init__(self, redis: Any, options: Options) -> None:
        self.redis = redis
        self.options = options
        self.keys = Keys(options.namespace)
        self.pressure = Pressure(self)
        self.commit_script = redis.register_script(lua("commit"))
        self._clock = (0.0, 0.0)  # a local time, and what Redis's clock read then

    def now(self) -> float:
        """Redis's time. It is asked about once a second, and again whenever the local clock has jumped."""
        local, remote = self._clock
        if not 0 <= time.time() - local < _CLOCK_TRUSTED_SECONDS:
            local = time.time()
            seconds, microseconds = self.redis.time()
            self._clock = local, remote = local, seconds + microseconds / 1e6
        return remote + time.time() - local

    def find(self, model: type[R], record_id: str) -> R | None:
        stored = self.redis.get(self.keys.record(model.kind, record_id))
        return model.model_validate_json(stored) if stored else None

    def get(self, model: type[R], record_id: str) -> R:
        return required(self.find(model, record_id), model, record_id)

    def get_all(self, model: type[R], record_ids: Iterable[str]) -> list[R]:
        """Those that exist, in the order asked for."""
        keys = [self.keys.record(model.kind, record_id) for record_id in record_ids]
        return [model.model_validate_json(stored) for stored in self.redis.mget(keys) if stored] if keys else []

    def listed(self, index: str, limit: int | None = None, *, newest_first: bool = False) -> list[str]:
        last = -1 if limit is None else limit - 1
        return list(self.redis.zrange(self.keys.index(index), 0, last, desc=newest_first))

    def count(self, index: str) -> int:
        return int(self.redis.zcard(self.keys.index(index)))


def required(record: R | None, model: type[R], record_id: str) -> R:
    if record is None:
        raise NotFoundError(f"there is no {model.kind} {record_id!r}")
    return record
