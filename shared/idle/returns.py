"""Counting periods and their returns, with no timer.

A period is counted as soon as it is planned for. Until it has lasted long enough to be quiet it is also listed as
young, and a reader takes the young ones off.
"""

import math

from shunter.shared.idle.learning import quiet_counter, return_counter
from shunter.shared.idle.records import LivePeriod, Upkeep
from shunter.shared.idle.spans import QUIET_SECONDS
from shunter.shared.store.transition import Transition


def counters(tx: Transition, upkeep: Upkeep, period: LivePeriod) -> dict[str, int]:
    """As they are without this period."""
    counter = quiet_counter(upkeep.session_kind, period.history.last.phase)
    with tx.store.redis.pipeline() as pipeline:
        pipeline.hgetall(tx.keys.returns).zcount(tx.keys.young_periods(counter), tx.now, "+inf")
        stored, young = pipeline.execute()
    found = {name: int(count) for name, count in stored.items()}
    return found | {counter: found.get(counter, 0) - young}


def count_open(tx: Transition, upkeep: Upkeep, period: LivePeriod, speed: float) -> None:
    """Safe to repeat. A wait that ends in an idle session is counted afresh, as idle."""
    _uncount(tx, upkeep, period)
    period.counted_as = period.history.last.phase
    counter = quiet_counter(upkeep.session_kind, period.counted_as)
    young = tx.keys.young_periods(counter)
    tx.write("HINCRBY", tx.keys.returns, counter, 1)
    tx.write("ZADD", young, period.started_at + QUIET_SECONDS / speed, upkeep.id)
    tx.write("ZREMRANGEBYSCORE", young, "-inf", tx.now)
    tx.write("EXPIRE", young, math.ceil(QUIET_SECONDS))


def count_return(tx: Transition, upkeep: Upkeep, period: LivePeriod, at: float, speed: float) -> None:
    _uncount(tx, upkeep, period)
    kind, phase, seconds = upkeep.session_kind, period.history.last.phase, (at - period.started_at) * speed
    if seconds > QUIET_SECONDS:
        tx.write("HINCRBY", tx.keys.returns, quiet_counter(kind, phase), 1)
        tx.write("HINCRBY", tx.keys.returns, return_counter(kind, phase, seconds), 1)


def _uncount(tx: Transition, upkeep: Upkeep, period: LivePeriod) -> None:
    if period.counted_as:
        counter = quiet_counter(upkeep.session_kind, period.counted_as)
        tx.write("HINCRBY", tx.keys.returns, counter, -1)
        tx.write("ZREM", tx.keys.young_periods(counter), upkeep.id)
        period.counted_as = None
