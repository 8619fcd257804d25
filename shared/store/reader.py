"""Reading state, with no promise that it stays as read."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple, TypeVar, cast

from shunter.shared.config import Options
from shunter.shared.errors import NotFoundError
from shunter.shared.records.base import Record
from shunter.shared.store.clock import Clock
from shunter.shared.store.connection import lua
from shunter.shared.store.keys import Keys
from shunter.shared.store.pressure import Pressure

R = TypeVar("R", bound=Record)

Entries = list[tuple[str, dict[str, str]]]


class Page(NamedTuple):
    """A stream's first entries from a place, spelt as for XRANGE."""

    stream: str
    start: str
    length: int


class Store:
    def __init__(self, redis: Any, options: Options) -> None:
        self.redis = redis
        self.options = options
        self.keys = Keys(options.namespace)
        self.now = Clock(redis).now
        self.pressure = Pressure(self)
        self.commit_script = redis.register_script(lua("commit"))
        self._values: dict[str, str | None] = {}
        self._pages: dict[Page, Entries] = {}

    def ahead(self, keys: Iterable[str], pages: Sequence[Page] = ()) -> "Store":
        """A store that reads all of these now, in one round trip, and later gives those answers without asking."""
        keys, knowing = list(keys), copy(self)
        if pages:
            pipeline = self.redis.pipeline(transaction=False).mget(keys)
            for page in pages:
                pipeline.xrange(page.stream, page.start, count=page.length)
            values, *entries = pipeline.execute()
            knowing._pages = self._pages | dict(zip(pages, entries, strict=True))
        else:
            values = self.values(keys)
        knowing._values = self._values | dict(zip(keys, values, strict=True))
        return knowing

    def values(self, keys: Sequence[str]) -> list[str | None]:
        unknown = [key for key in keys if key not in self._values]
        found = dict(zip(unknown, self.redis.mget(unknown), strict=True)) if unknown else {}
        return [found[key] if key in found else self._values[key] for key in keys]

    def value(self, key: str) -> str | None:
        return self._values[key] if key in self._values else cast("str | None", self.redis.get(key))

    def entries(self, page: Page) -> Entries:
        if page in self._pages:
            return self._pages[page]
        return cast("Entries", self.redis.xrange(page.stream, page.start, count=page.length))

    def find(self, model: type[R], record_id: str) -> R | None:
        stored = self.value(self.keys.record(model.kind, record_id))
        return model.model_validate_json(stored) if stored else None

    def get(self, model: type[R], record_id: str) -> R:
        return required(self.find(model, record_id), model, record_id)

    def get_all(self, model: type[R], record_ids: Iterable[str]) -> list[R]:
        """Those that exist, in the order asked for."""
        found = self.values(self.keys.records(model.kind, record_ids))
        return [model.model_validate_json(stored) for stored in found if stored]

    def listed(self, index: str, limit: int | None = None, *, newest_first: bool = False) -> list[str]:
        last = -1 if limit is None else limit - 1
        return list(self.redis.zrange(self.keys.index(index), 0, last, desc=newest_first))

    def count(self, index: str) -> int:
        return int(self.redis.zcard(self.keys.index(index)))


def required(record: R | None, model: type[R], record_id: str) -> R:
    if record is None:
        raise NotFoundError(f"there is no {model.kind} {record_id!r}")
    return record
