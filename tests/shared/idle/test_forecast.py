from collections import Counter

import pytest

from shunter.shared.idle.forecast import forecast, learnt_shares, quiet_counter, quiet_seconds, return_counter
from shunter.shared.idle.plan import Plan, cost_plan
from shunter.shared.idle.records import Activity, Kind, ModelRequest
from shunter.shared.idle.terms import CacheTerms


def plan(counters: dict[str, int], kind: Kind, context: int = 100_000, phase: Activity = Activity.IDLE) -> Plan:
    last = ModelRequest(0, context, 15_000, 10, phase)
    return cost_plan(last, CacheTerms(300, 0.1, 1.25, 5, 4096), forecast(kind, phase, counters, 300))


@pytest.mark.parametrize("context", [20_000, 100_000, 200_000, 900_000])
def test_workers_that_nobody_writes_to_again_soon_cost_nothing(context: int) -> None:
    assert plan({}, Kind.WORKER, context) != Plan()
    assert plan({"worker:idle:quiet": 15}, Kind.WORKER, context) == Plan()


def test_what_is_learnt_of_idle_workers_changes_nothing_else() -> None:
    counters = {"worker:idle:quiet": 1000}
    assert plan(counters, Kind.ROUTER) == plan({}, Kind.ROUTER)
    assert plan(counters, Kind.WORKER, phase=Activity.WAITING) == plan({}, Kind.WORKER, phase=Activity.WAITING)


def test_open_periods_hold_upkeep_back_only_until_they_return() -> None:
    counters = {quiet_counter(Kind.WORKER, Activity.IDLE): 100}
    assert plan(counters, Kind.WORKER) == Plan()
    counters[return_counter(Kind.WORKER, Activity.IDLE, 1000)] = 100
    assert plan(counters, Kind.WORKER) == Plan((285, 570, 855))


def test_returns_whose_periods_were_never_counted_still_leave_a_chance_of_none() -> None:
    shares = learnt_shares([0.1] * 9, {"worker:idle:back_by_570": 7}, Kind.WORKER, Activity.IDLE)
    assert shares == pytest.approx([0.73] + [0.03] * 8)


def test_the_counters_stay_few_however_long_a_period_lasts() -> None:
    fields = Counter(return_counter(Kind.ROUTER, Activity.IDLE, seconds) for seconds in range(286, 1_000_000, 100))
    assert len(fields) == 9
    assert fields["router:idle:back_by_570"] == 3


def test_a_lifetime_under_five_minutes_is_a_real_one_run_fast() -> None:
    real, fast = (forecast(Kind.PERSON, Activity.IDLE, {}, lifetime) for lifetime in (300, 3))
    assert fast.return_after(10) == pytest.approx(real.return_after(1000))
    assert return_counter(Kind.PERSON, Activity.IDLE, 10, 3) == "person:idle:back_by_1140"
    assert [quiet_seconds(lifetime) for lifetime in (3, None, 3600)] == [2.85, 285, 285]
