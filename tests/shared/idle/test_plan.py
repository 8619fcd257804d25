import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shunter.shared.idle.forecast import SPANS, Forecast, forecast
from shunter.shared.idle.plan import Limits, Plan, cost_plan, fixed_plan
from shunter.shared.idle.records import Activity, Kind, ModelRequest
from shunter.shared.idle.terms import CacheTerms

TERMS = CacheTerms(lifetime_seconds=300, read=0.1, write=1.25, output=5, minimum_tokens=4096)


def request(context: int = 100_000, phase: Activity = Activity.IDLE, response_seconds: float = 10) -> ModelRequest:
    return ModelRequest(0, context, min(context, 15_000), response_seconds, phase)


def back_by(seconds: int, chance: float = 1.0) -> Forecast:
    returns = tuple(chance * (end == seconds) for _, end in SPANS)
    return Forecast(returns, keeps_context=1)


@pytest.mark.parametrize(
    ("last", "idle_seconds", "limits", "compact_at"),
    [
        (request(), 60, Limits(), 70),
        (request(), 290, Limits(), 285),
        (request(), 290, Limits(warmed_until=1680), 1965),
        (request(), 60, Limits(may_compact=False), None),
        (request(response_seconds=286), 60, Limits(), None),
        (request(phase=Activity.WAITING), 60, Limits(), None),
    ],
)
def test_fixed_compacts_after_its_wait_but_never_past_the_deadline(
    last: ModelRequest, idle_seconds: int, limits: Limits, compact_at: int | None
) -> None:
    assert fixed_plan(last, TERMS, idle_seconds, limits) == Plan(compact_at=compact_at)


@pytest.mark.parametrize(
    ("last", "expected", "plan"),
    [
        (request(), back_by(855), Plan((285, 570))),
        (request(), back_by(855, chance=0.05), Plan()),
        (request(400_000), back_by(86400), Plan(compact_at=285)),
        (request(40_000), back_by(86400), Plan()),
        (request(400_000, Activity.WAITING), back_by(86400), Plan()),
        (request(4_000), back_by(570), Plan()),
        (request(response_seconds=290), back_by(570), Plan()),
    ],
)
def test_cost_spends_only_what_a_return_would_repay(last: ModelRequest, expected: Forecast, plan: Plan) -> None:
    assert cost_plan(last, TERMS, expected) == plan


def test_a_compaction_that_barely_pays_is_not_worth_its_loss() -> None:
    # Compacting saves 2% of the bill at 72,000 tokens, and 29% at 100,000.
    assert cost_plan(request(72_000), TERMS, back_by(86400)) == Plan()
    assert cost_plan(request(100_000), TERMS, back_by(86400)) == Plan(compact_at=285)


def test_limits_take_away_keep_alives_or_the_compaction() -> None:
    assert cost_plan(request(400_000), TERMS, back_by(855), Limits(keep_alives=0)) == Plan(compact_at=285)
    assert cost_plan(request(400_000), TERMS, back_by(86400), Limits(may_compact=False)) == Plan()


def test_cost_waits_for_the_end_of_the_hosts_own_warming() -> None:
    assert cost_plan(request(400_000), TERMS, back_by(86400), Limits(warmed_until=1680)) == Plan(compact_at=1965)


@pytest.mark.parametrize("lifetime", [4, 300])
@pytest.mark.parametrize("context", [5_000, 100_000, 200_000])
def test_a_new_workers_cache_outlasts_a_tool_that_runs_three_lifetimes(lifetime: int, context: int) -> None:
    last = request(context, Activity.WAITING, response_seconds=0.1)
    expected = forecast(Kind.WORKER, last.phase, {}, lifetime)
    plan = cost_plan(last, CacheTerms(lifetime, 0.1, 1.25, 5, 4096), expected)
    assert plan.keep_alives[-1] + lifetime > 3.3 * lifetime


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    requests=st.lists(
        st.builds(
            ModelRequest,
            st.floats(0, 1e7),
            st.integers(0, 2_000_000),
            st.integers(0, 50_000),
            st.floats(0, 400),
            st.sampled_from(Activity),
        ),
        min_size=1,
        max_size=8,
    ),
    terms=st.builds(CacheTerms, st.integers(1, 86400), st.floats(0, 0.5), st.floats(1, 2.5), st.just(5), st.just(1024)),
    limits=st.builds(Limits, st.integers(0, 20), st.booleans(), st.sampled_from([0, 1680])),
    kind=st.sampled_from(Kind),
)
def test_every_plan_is_bounded_and_acts_only_on_a_warm_cache(
    requests: list[ModelRequest], terms: CacheTerms, limits: Limits, kind: Kind
) -> None:
    for last in requests:
        for plan in (
            cost_plan(last, terms, forecast(kind, last.phase, {}, terms.lifetime_seconds), limits),
            fixed_plan(last, terms, 290, limits),
        ):
            assert len(plan.keep_alives) <= min(limits.keep_alives, 12)
            assert plan.compact_at is None or (last.phase is Activity.IDLE and limits.may_compact)
            used_at = limits.warmed_until
            for at in filter(None, (*plan.keep_alives, plan.compact_at)):
                assert at >= last.response_seconds
                assert 0 < at - used_at < 0.951 * terms.lifetime_seconds
                used_at = at
