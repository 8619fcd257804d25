"""Checks of Redis."""

from contextlib import suppress

from redis import RedisError, ResponseError

from shunter.shared.errors import SetupError
from shunter.shared.lifecycle.installation import check_format
from shunter.shared.operations.doctor.diagnosis import Diagnosis, failed, ok
from shunter.shared.records.installation import ONLY, Installation
from shunter.shared.runtime import Runtime

_OLDEST = (6, 2)  # for BLMOVE, and for stream ranges that leave out their start


def version(runtime: Runtime) -> Diagnosis:
    try:
        info = runtime.store.redis.info("server")
    except RedisError as error:
        named = runtime.machine.named_redis_url
        return failed(f"unreachable: {error}", "start it, or correct REDIS_URL" if named else "run `shunter up`")
    number = str(info["redis_version"])
    if tuple(map(int, number.split(".")[:2])) < _OLDEST:
        return failed(f"Redis {number} is too old", f"upgrade to {_OLDEST[0]}.{_OLDEST[1]} or later")
    try:
        check_format(runtime.store.find(Installation, ONLY))
    except SetupError as error:
        return failed(str(error), "see Upgrade in docs/deploy.md")
    return ok(f"Valkey {info['valkey_version']}" if "valkey_version" in info else f"Redis {number}")


def persistence(runtime: Runtime) -> Diagnosis:
    redis = runtime.store.redis
    if not redis.info("persistence")["aof_enabled"]:
        return _volatile(runtime, "no append-only file, so a crash loses messages", "appendonly yes")
    with suppress(ResponseError):  # hosted Redis often hides CONFIG
        if (policy := redis.config_get("appendfsync").get("appendfsync", "always")) != "always":
            detail = f"appendfsync is {policy}, so a power cut can lose the last messages"
            return Diagnosis("warning", detail, _setting("appendfsync always"))
    return ok("the append-only file is on")


def eviction(runtime: Runtime) -> Diagnosis:
    policy = runtime.store.redis.info("memory")["maxmemory_policy"]
    if policy != "noeviction":
        return _volatile(runtime, f"{policy} drops keys when memory is full", "maxmemory-policy noeviction")
    return ok("no key is evicted")


def _volatile(runtime: Runtime, detail: str, setting: str) -> Diagnosis:
    return Diagnosis("warning" if runtime.options.allow_volatile_redis else "failed", detail, _setting(setting))


def _setting(setting: str) -> str:
    return f"run `redis-cli config set {setting}`, and put that in redis.conf"
