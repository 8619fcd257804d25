"""Which processes run, on whichever machine. One that dies stays listed for a while, so that it is missed."""

import os
import socket
from typing import NamedTuple

from shunter.shared.store.reader import Store

KINDS = ("web", "worker", "scheduler")
EVERY_SECONDS = 5
_MISSED_FOR_SECONDS = 600


class Heartbeat(NamedTuple):
    kind: str
    name: str
    at: float


def beat(store: Store, kind: str) -> None:
    with store.redis.pipeline() as pipeline:
        pipeline.zadd(store.keys.heartbeats, {_this_process(kind): store.now()})
        pipeline.zremrangebyscore(store.keys.heartbeats, "-inf", store.now() - _MISSED_FOR_SECONDS)
        pipeline.execute()


def withdraw(store: Store, kind: str) -> None:
    store.redis.zrem(store.keys.heartbeats, _this_process(kind))


def read(store: Store) -> list[Heartbeat]:
    beats = store.redis.zrange(store.keys.heartbeats, 0, -1, withscores=True)
    return [Heartbeat(kind, name, at) for member, at in sorted(beats) for kind, name in [member.split(" ", 1)]]


def _this_process(kind: str) -> str:
    return f"{kind} {socket.gethostname()}:{os.getpid()}"
