"""Upkeep's timers: when a session is next looked at, and its one timer to act."""

import math

from shunter.shared import ids
from shunter.shared.config.sections import IdleOptions
from shunter.shared.idle import decisions
from shunter.shared.idle.decisions import LogEvent
from shunter.shared.idle.records import Action, LivePeriod, Timer, Upkeep
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition

_LONGEST_TICK_SECONDS = 1.0
_REMEMBERED_SECONDS = 7 * 24 * 3600


def plan_soon(tx: Transition, host: str, session_id: str, idle: IdleOptions) -> None:
    on_a_tick(tx, JobCall(Job.PLAN_UPKEEP, (host, session_id)), idle)


def on_a_tick(tx: Transition, call: JobCall, idle: IdleOptions) -> None:
    """Sets a job for the next tick but one, so a busy session costs one a tick, and none as its model is asked."""
    tick = min(_LONGEST_TICK_SECONDS, idle.idle_seconds / 10, (idle.cache_ttl_seconds or math.inf) / 10)
    at = (math.floor(tx.now / tick) + 2) * tick
    tx.schedule(call, at=at, name=f"{call.job}-{ids.digest(call.args, at)}")


def generation(store: Store, session_id: str) -> int:
    return int(store.redis.get(store.keys.generation(session_id)) or 0)


def arm(tx: Transition, upkeep: Upkeep, period: LivePeriod, generation: int, *, via: str) -> None:
    """Sets the timer for the first act of the period's agenda, in place of any that the session has."""
    assert period.agenda
    at, acts = period.agenda.acts[0][0], [act for _, act in period.agenda.acts]
    _unschedule(tx, upkeep)
    upkeep.timers_set += 1
    name = f"do_upkeep-{ids.digest(upkeep.id)}-{generation}-{upkeep.timers_set}"
    upkeep.timer = Timer(name=name, generation=generation)
    tx.schedule(JobCall(Job.DO_UPKEEP, (upkeep.host, upkeep.id, name)), at=at, name=name)
    decisions.note(
        tx,
        LogEvent.ARMED,
        upkeep.id,
        via=via,
        fireInMs=max(round((at - tx.now) * 1000), 0),
        keepAlives=acts.count(Action.KEEP_ALIVE),
        compacts=Action.COMPACT in acts,
        contextTokens=period.context_tokens,
    )


def disarm(tx: Transition, upkeep: Upkeep, *, via: str) -> None:
    if upkeep.timer:
        _unschedule(tx, upkeep)
        decisions.note(tx, LogEvent.DISARMED, upkeep.id, via=via)


def remember(tx: Transition, upkeep: Upkeep) -> Upkeep:
    """Renews the record's expiry.

    Every transition that may change it must call this, since saving one clears its expiry.
    """
    tx.write("EXPIRE", tx.keys.generation(upkeep.id), _REMEMBERED_SECONDS)
    return tx.add(upkeep, lifetime=_REMEMBERED_SECONDS)


def forget(tx: Transition, session_id: str) -> None:
    if upkeep := tx.find(Upkeep, session_id):
        disarm(tx, upkeep, via="deleted")
    tx.write("DEL", tx.keys.record(Upkeep.kind, session_id), tx.keys.generation(session_id))


def _unschedule(tx: Transition, upkeep: Upkeep) -> None:
    if upkeep.timer:
        tx.unschedule(tx.keys.job_id(upkeep.timer.name))
    upkeep.timer = None
