"""Counts idle periods and their returns, with no timer.

A period is counted as soon as it is planned for. Until it has lasted long enough to be quiet it is also listed as
young, and a reader takes the young ones off.
"""

import math

from shunter.shared.idle.forecast import QUIET_SECONDS, quiet_counter, quiet_seconds, return_counter
from shunter.shared.idle.records import LivePeriod, Upkeep
from shunter.shared.store.transition import Transition


def counters(tx: Transition, upkeep: Upkeep, period: LivePeriod) -> dict[str, int]:
    """Reads the counters as they are without this period."""
    counter = quiet_counter(upkeep.session_kind, period.request.phase)
    with tx.store.redis.pipeline() as pipeline:
        pipeline.hgetall(tx.keys.returns).zcount(tx.keys.young_periods(counter), tx.now, "+inf")
        stored, young = pipeline.execute()
    found = {name: int(count) for name, count in stored.items()}
    return found | {counter: found.get(counter, 0) - young}


def count_open(tx: Transition, upkeep: Upkeep, period: LivePeriod, lifetime_seconds: float | None) -> None:
    """Counts a period that is still open.

    Safe to repeat. A wait that ends in an idle session is counted afresh, as idle.
    """
    _uncount(tx, upkeep, period)
    period.counted_as = period.request.phase
    counter = quiet_counter(upkeep.session_kind, period.counted_as)
    young = tx.keys.young_periods(counter)
    tx.write("HINCRBY", tx.keys.returns, counter, 1)
    tx.write("ZADD", young, period.started_at + quiet_seconds(lifetime_seconds), upkeep.id)
    tx.write("ZREMRANGEBYSCORE", young, "-inf", tx.now)
    tx.write("EXPIRE", young, math.ceil(QUIET_SECONDS))


def count_return(tx: Transition, upkeep: Upkeep, period: LivePeriod, at: float, lifetime_seconds: float | None) -> None:
    _uncount(tx, upkeep, period)
    kind, phase, seconds = upkeep.session_kind, period.request.phase, at - period.started_at
    if seconds > quiet_seconds(lifetime_seconds):
        tx.write("HINCRBY", tx.keys.returns, quiet_counter(kind, phase), 1)
        tx.write("HINCRBY", tx.keys.returns, return_counter(kind, phase, seconds, lifetime_seconds), 1)


def _uncount(tx: Transition, upkeep: Upkeep, period: LivePeriod) -> None:
    if period.counted_as:
        counter = quiet_counter(upkeep.session_kind, period.counted_as)
        tx.write("HINCRBY", tx.keys.returns, counter, -1)
        tx.write("ZREM", tx.keys.young_periods(counter), upkeep.id)
        period.counted_as = None
