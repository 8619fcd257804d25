"""Connecting to Redis, and refusing one that could lose what it acknowledged."""

from pathlib import Path
from typing import Any

from redis import Redis, exceptions

from shunter.shared.errors import SetupError

# Redis is away, restarting, or no longer the primary. The same command can work later.
OUTAGES = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ReadOnlyError)


def connect(url: str, *, decode: bool = True) -> Any:
    """A client that never repeats a command by itself, since a repeat could double a write.

    It is typed Any because redis-py types each reply as "this, or an awaitable of it".
    """
    return Redis.from_url(url, decode_responses=decode, protocol=2, max_connections=1000)


def lua(name: str) -> str:
    return (Path(__file__).parent / "lua" / f"{name}.lua").read_text()


def check_durable(redis: Any) -> None:
    # INFO, because hosted Redis often hides CONFIG.
    info = redis.info()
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
