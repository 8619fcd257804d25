"""pydocket: tasks added in bulk, no state kept of finished ones, and the blocking HTTP client on threads."""

import asyncio
import atexit
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from datetime import timedelta
from functools import cache

import uvloop
from docket import Docket, Worker

from bench.peers import pipeline

NAME = "pydocket"
WORKER = "python -m bench.peers.on_docket"

_runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
_threads = ThreadPoolExecutor(pipeline.THREADS)


async def deliver(thread: str, batch: int) -> None:
    await asyncio.wrap_future(_threads.submit(pipeline.deliver, thread, batch))


def enqueue(threads: list[str], batch: int) -> None:
    docket = _docket()
    _runner.run(docket.add_many([docket.call(deliver)(thread, batch) for thread in threads]))


@cache
def _docket() -> Docket:
    held = AsyncExitStack()
    atexit.register(lambda: _runner.run(held.aclose()))
    docket = _runner.run(held.enter_async_context(Docket(url=pipeline.REDIS_URL, execution_ttl=timedelta(0))))
    docket.register(deliver)
    return docket


async def _work(docket: Docket) -> None:
    async with Worker(docket, concurrency=4 * pipeline.THREADS) as worker:
        await worker.run_forever()


if __name__ == "__main__":
    _runner.run(_work(_docket()))
