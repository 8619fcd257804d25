"""Upkeep's timers: when a session is next looked at, and its one timer to act."""

import math

from shunter.shared import ids
from shunter.shared.config.idle import Idle
from shunter.shared.rules.idle.record import Timer, Upkeep
from shunter.shared.store.jobs import Call, Job
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition

_LONGEST_TICK_SECONDS = 1.0
_REMEMBERED_SECONDS = 7 * 24 * 3600


def look_soon(tx: Transition, host: str, session_id: str, idle: Idle) -> None:
    """On the next tick but one, so that a busy session costs one look a tick, and none as its model is being asked."""
    if idle.policy == "off":
        return
    tick = min(_LONGEST_TICK_SECONDS, idle.idle_seconds / 10, (idle.cache_ttl_seconds or math.inf) / 10)
    at = (math.floor(tx.now / tick) + 2) * tick
    tx.schedule(Call(Job.PLAN_UPKEEP, (host, session_id)), at=at, name=f"plan_upkeep-{ids.digest(session_id, at)}")


def generation(store: Store, session_id: str) -> int:
    return int(store.redis.get(store.keys.generation(session_id)) or 0)


def arm(tx: Transition, upkeep: Upkeep, at: float, generation: int) -> None:
    disarm(tx, upkeep)
    upkeep.timers_set += 1
    name = f"do_upkeep-{ids.digest(upkeep.id)}-{generation}-{upkeep.timers_set}"
    upkeep.timer = Timer(name=name, generation=generation)
    tx.schedule(Call(Job.DO_UPKEEP, (upkeep.host, upkeep.id, name)), at=at, name=name)


def disarm(tx: Transition, upkeep: Upkeep) -> bool:
    timer, upkeep.timer = upkeep.timer, None
    if timer:
        tx.unschedule(tx.keys.job_id(timer.name))
    return timer is not None


def remember(tx: Transition, upkeep: Upkeep) -> Upkeep:
    """Every transition that may change the record passes it through here, since saving one clears its expiry."""
    tx.write("EXPIRE", tx.keys.generation(upkeep.id), _REMEMBERED_SECONDS)
    return tx.add(upkeep, lifetime=_REMEMBERED_SECONDS)


def forget(tx: Transition, session_id: str) -> bool:
    """Whether it had a timer."""
    upkeep = tx.find(Upkeep, session_id)
    tx.write("DEL", tx.keys.record(Upkeep.kind, session_id), tx.keys.generation(session_id))
    return upkeep is not None and disarm(tx, upkeep)
