"""Refusing new triggers while there is still room to finish the old."""

from typing import TYPE_CHECKING

from shunter.shared.errors import UnavailableError
from shunter.shared.records import indexes
from shunter.shared.records.router import MAIN

if TYPE_CHECKING:
    from shunter.shared.store.reader import Store

_FULL_AT = 0.9
_TRUSTED_SECONDS = 1.0
_FAR_TRIGGERS = 50_000
_FAR_BYTES = 1024**3


class Backpressure:
    """Asks Redis about once a second while the limits are far off, and for every request once they are near."""

    def __init__(self, store: "Store") -> None:
        self._store, self._far_until = store, 0.0

    def check(self, arriving: int) -> None:
        store = self._store
        if store.now() < self._far_until:
            return
        memory, limit = store.redis.info("memory"), store.options.max_backlog
        room = memory["maxmemory"] * _FULL_AT - memory["used_memory"] if memory.get("maxmemory") else _FAR_BYTES
        if room <= 0:
            raise UnavailableError(
                "Redis is full, so nothing was accepted; raise its maxmemory or run `shunter prune --older-than`",
                code="full",
            )
        backlog = sum(
            store.redis.zcard(store.keys.pending(router)) for router in {MAIN, *store.listed(indexes.ROUTERS)}
        )
        # An empty backlog takes any one request, so that a list larger than the limit is not refused for ever.
        if arriving and backlog and backlog + arriving > limit:
            raise UnavailableError(
                f"{backlog:,} triggers are waiting, and max_backlog is {limit:,}; nothing was accepted, so try again",
                code="backlog",
            )
        if limit - backlog >= _FAR_TRIGGERS and room >= _FAR_BYTES:
            self._far_until = store.now() + _TRUSTED_SECONDS
