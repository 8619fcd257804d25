"""Keeps open pages up to date, at a cost to this process that does not grow with their number."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool

from shunter.shared.store.reader import Store
from shunter.web.errors import EXPLAINED

_LOOK_SECONDS = 0.4
_STALE_SECONDS = 5  # ages and heartbeats change with no commit
_STREAM_SECONDS = 60  # the browser then comes back, and its cookie is checked again
_SHARE_OF_TIME = 0.03
_LONGEST_REST_SECONDS = 3

Version = tuple[object, int]


@dataclass
class _Drawing:
    """One rendering of a page, shared by all who have it open."""

    version: Version | None = None
    event: bytes = b""


class Live:
    def __init__(self, store: Store, is_stopping: Callable[[], bool]) -> None:
        self._store, self._is_stopping = store, is_stopping
        self._drawings: WeakValueDictionary[str, _Drawing] = WeakValueDictionary()
        self._turn = asyncio.Lock()
        self._rest_until = 0.0
        self._looked_at = 0.0
        self._last_commit: object = None

    async def events(self, address: str, draw: Callable[[], str]) -> AsyncIterator[bytes]:
        """Yields server-sent events, each the whole page, whenever it differs from the last."""
        drawing, sent = self._drawings.setdefault(address, _Drawing()), b""
        ends_at = time.monotonic() + _STREAM_SECONDS
        yield b"retry: 1000\n\n"
        while time.monotonic() < ends_at and not self._is_stopping():
            try:
                await self._bring_up_to_date(drawing, draw)
            except EXPLAINED:
                return
            if drawing.event != sent:
                yield (sent := drawing.event)
            await asyncio.sleep(_LOOK_SECONDS - time.monotonic() % _LOOK_SECONDS)  # so that all wake together

    async def _bring_up_to_date(self, drawing: _Drawing, draw: Callable[[], str]) -> None:
        """Redraws one page at a time, with a rest after each: under load pages fall behind, and intake does not."""
        wanted, had = await self._version(), drawing.version
        if had == wanted:
            return
        async with self._turn:
            if drawing.version != had or self._is_stopping():
                return
            await asyncio.sleep(self._rest_until - time.monotonic())
            version = await self._version()
            drawing.event, took = await run_in_threadpool(_timed_event, draw)
            drawing.version = version
            self._rest_until = time.monotonic() + min(took / _SHARE_OF_TIME, _LONGEST_REST_SECONDS)

    async def _version(self) -> Version:
        now = time.monotonic()
        if now - self._looked_at > _LOOK_SECONDS / 2:
            self._looked_at = now
            self._last_commit = await run_in_threadpool(self._store.redis.xrevrange, self._store.keys.events, count=1)
        return self._last_commit, int(now // _STALE_SECONDS)


def _timed_event(draw: Callable[[], str]) -> tuple[bytes, float]:
    began = time.thread_time()
    return f"data: {json.dumps(draw())}\n\n".encode(), time.thread_time() - began
