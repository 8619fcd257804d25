"""Connects to Redis, and refuses one that could lose what it acknowledged."""

import time
from functools import cache
from pathlib import Path
from typing import Any

from hiredis import pack_command
from redis import Redis, Sentinel, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from shunter.shared.config.sentinel import SENTINEL_SCHEMES, sentinel_url
from shunter.shared.errors import SetupError

# Redis is away, restarting, full, or no longer the primary. The same command can work later.
OUTAGES = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ReadOnlyError, exceptions.OutOfMemoryError)

RedisCommand = tuple[str | bytes | int | float, ...]

_TRUSTED_SECONDS = 1.0


def connect(url: str, *, decode: bool = True, **more: Any) -> Any:
    """Makes a client that never repeats a command by itself, since a repeat could double a write.

    It is typed Any because redis-py types each reply as "this, or an awaitable of it".
    """
    options = {"decode_responses": decode, "protocol": 2, "max_connections": 1000, **more}
    if not url.startswith(SENTINEL_SCHEMES):
        return Redis.from_url(url, **options)
    parts, once = sentinel_url(url), {"retry": Retry(NoBackoff(), 0)}
    watch: Any = Sentinel(parts.sentinels, sentinel_kwargs={"socket_timeout": 1, **once, **parts.of_sentinels})
    return watch.master_for(parts.service, **options, **once, **parts.of_primary)


def exchange(redis: Any, *commands: RedisCommand) -> list[Any]:
    """Sends commands in one round trip, and gives the raw replies. It skips the client's layers, for speed."""
    connection = redis.connection_pool.get_connection()
    try:
        packed = map(pack_command, commands)  # type: ignore[arg-type]  # its stub allows only one word
        connection.send_packed_command([b"".join(packed)])
        return [connection.read_response() for _ in commands]
    except BaseException:
        connection.disconnect()  # replies may be left unread
        raise
    finally:
        redis.connection_pool.release(connection)


@cache
def lua(name: str) -> str:
    return (Path(__file__).parent / "lua" / f"{name}.lua").read_text()


def check_durable(redis: Any) -> None:
    # INFO, because hosted Redis often hides CONFIG.
    info = redis.info()
    if info["loading"]:  # until it is done, it says that it has no append-only file
        raise exceptions.BusyLoadingError("Redis is loading its data")
    way_out = "or set allow_volatile_redis = true to accept the risk"
    if info["maxmemory_policy"] != "noeviction":
        raise SetupError(
            f"Redis evicts keys (maxmemory-policy is {info['maxmemory_policy']}), which would lose messages: "
            f"run `redis-cli config set maxmemory-policy noeviction` and put that in redis.conf, {way_out}"
        )
    if not info["aof_enabled"]:
        raise SetupError(
            "Redis has no append-only file, so a crash would lose messages: "
            f"run `redis-cli config set appendonly yes` and put that in redis.conf, {way_out}"
        )


class Clock:
    def __init__(self, redis: Any) -> None:
        self._redis = redis
        self._reading = (0.0, 0.0)  # a local time, and what Redis's clock read then

    def now(self) -> float:
        """Gives Redis's time. Redis is asked about once a second, and again whenever the local clock has jumped."""
        local, remote = self._reading
        if not 0 <= time.time() - local < _TRUSTED_SECONDS:
            local = time.time()
            seconds, microseconds = self._redis.time()
            self._reading = local, remote = local, seconds + microseconds / 1e6
        return remote + time.time() - local
