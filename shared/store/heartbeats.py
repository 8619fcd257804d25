"""Records which processes run, on whichever machine. One that dies stays listed for a while, so that it is missed."""

import os
import socket
from typing import NamedTuple

from shunter.shared.config import Options
from shunter.shared.store.reader import Store

KINDS = ("web", "worker", "scheduler")
EVERY_SECONDS = 5
SILENT_AFTER_SECONDS = 3 * EVERY_SECONDS
_MISSED_FOR_SECONDS = 600


class Heartbeat(NamedTuple):
    kind: str
    name: str
    at: float
    config: dict[str, str]  # a digest of each option that its shunter.toml set when it started

    @property
    def machine(self) -> str:
        return self.name.rpartition(":")[0]

    @property
    def is_here(self) -> bool:
        return self.machine == socket.gethostname()

    def differences_from(self, options: Options) -> list[str]:
        ours = options.digests()
        return [name for name in ours | self.config if ours.get(name) != self.config.get(name)]


def beat(store: Store, kind: str) -> None:
    with store.redis.pipeline() as pipeline:
        pipeline.zadd(store.keys.heartbeats, {_this_process(store, kind): store.now()})
        pipeline.zremrangebyscore(store.keys.heartbeats, "-inf", store.now() - _MISSED_FOR_SECONDS)
        pipeline.execute()


def withdraw(store: Store, kind: str) -> None:
    store.redis.zrem(store.keys.heartbeats, _this_process(store, kind))


def read(store: Store) -> list[Heartbeat]:
    beats = store.redis.zrange(store.keys.heartbeats, 0, -1, withscores=True)
    return [_parse(member, at) for member, at in sorted(beats)]


def running(store: Store) -> list[Heartbeat]:
    """Lists live processes.

    One killed on this machine is left out at once, and one elsewhere when it has fallen silent.
    """
    silent_since = store.now() - SILENT_AFTER_SECONDS
    return [found for found in read(store) if found.at > silent_since and not is_known_dead(found.name)]


def is_known_dead(name: str) -> bool:
    """Tells whether the process `machine:pid` was on this machine and has ended."""
    machine, _, pid = name.rpartition(":")
    try:
        if machine == socket.gethostname():
            os.kill(int(pid), 0)  # sends nothing
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _this_process(store: Store, kind: str) -> str:
    config = (f"{name}={digest}" for name, digest in store.options.digests().items())
    return " ".join([kind, f"{socket.gethostname()}:{os.getpid()}", *config])


def _parse(member: str, at: float) -> Heartbeat:
    kind, name, *config = member.split(" ")
    return Heartbeat(kind, name, at, {option: digest for option, _, digest in (c.partition("=") for c in config)})
