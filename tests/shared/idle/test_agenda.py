from dataclasses import replace

import pytest

from shunter.shared.idle import accounts
from shunter.shared.idle.agenda import Policy, Reason, make_agenda
from shunter.shared.idle.records import Action, Activity, Kind, LivePeriod, ModelRequest
from shunter.shared.idle.terms import assumed_terms, hosted_terms
from shunter.shared.records.cache_info import CacheInfo, Prices, Warming
from shunter.shared.records.spend import Spend

CLAUDE = CacheInfo("anthropic", "claude-sonnet-4-5", Prices(3e-6, 3e-7, 3.75e-6, 15e-6))
UNKNOWN = CacheInfo("acme", "one", Prices(1e-6, 2e-7, 0, 4e-6))
COST, FIXED = Policy(), Policy(fixed_after_seconds=200)


def period(phase=Activity.IDLE, response_seconds=10, **more):
    request = ModelRequest(1000, 100_000, 10_000, response_seconds, phase)
    return LivePeriod(step_id="s", model="m", request=request, quiet=phase, **more)


def acts(period, cache_info, policy):
    agenda, reason = make_agenda(period, Kind.WORKER, {}, cache_info, policy)
    return reason or agenda.acts


@pytest.mark.parametrize(
    ("cache_info", "policy", "expected"),
    [
        (CLAUDE, FIXED, [(1210, Action.COMPACT)]),
        (UNKNOWN, Policy(fixed_after_seconds=290), [(1285, Action.COMPACT)]),
        (replace(CLAUDE, lifetime_seconds=3600), Policy(fixed_after_seconds=290), [(1300, Action.COMPACT)]),
        (CacheInfo("openai", "gpt-6"), FIXED, Reason.EXEMPT_PROVIDER),
        (UNKNOWN, COST, Reason.UNKNOWN_TERMS),
        (replace(CLAUDE, compacts_elsewhere=True), FIXED, Reason.COMPACTION_MODEL),
        (replace(CLAUDE, warming=Warming(240, 1800, "")), FIXED, [(2800, Action.COMPACT)]),
        (replace(CLAUDE, warming=Warming(600, 1800, "")), FIXED, Reason.HOST_WARMING),
    ],
)
def test_the_host_and_the_config_bound_what_is_done_for_an_idle_session(cache_info, policy, expected):
    assert acts(period(), cache_info, policy) == expected


@pytest.mark.parametrize(
    ("cache_info", "policy", "first"),
    [
        (CLAUDE, COST, 1285),
        (UNKNOWN, Policy(lifetime_seconds=600), 1570),
        (replace(CLAUDE, warming=Warming(240, 600, "")), COST, 1645),
        (replace(CLAUDE, subscription=True), COST, Reason.SUBSCRIPTION),
        (CLAUDE, Policy(subscription=True, keep_alives=True), 1285),
        (CLAUDE, Policy(keep_alives=False), Reason.KEEP_ALIVES_OFF),
        (CLAUDE, Policy(keep_alives_miss=True), Reason.NO_CACHE_HITS),
    ],
)
def test_keep_alives_begin_at_the_deadline_or_after_the_hosts_own_if_at_all(cache_info, policy, first):
    found = acts(period(Activity.WAITING), cache_info, policy)

    assert found == first if isinstance(first, Reason) else found[0] == (first, Action.KEEP_ALIVE)


def test_a_long_wait_that_is_interrupted_is_compacted_only_if_keep_alives_kept_it_warm():
    assert acts(period(response_seconds=700), CLAUDE, FIXED) == Reason.CACHE_EXPIRED
    assert acts(period(response_seconds=700, kept_alive_at=1570), CLAUDE, FIXED) == [(1855, Action.COMPACT)]


def test_a_subscription_has_no_dollars_and_the_long_tier_keeps_its_write_price():
    assert make_agenda(period(), Kind.WORKER, {}, CLAUDE, Policy(subscription=True))[0].token_dollars == 0
    assert hosted_terms("anthropic", "claude-sonnet-4-5", 3600, CLAUDE.prices).write == 2


@pytest.mark.parametrize(
    ("upkeep", "back_at", "prompt", "cached", "saved", "hit"),
    [
        ({"kept_alive_at": 1285}, 1500, 101_000, 100_000, 115_000, True),
        ({"kept_alive_at": 1285}, 1500, 101_000, 10_000, 11_500, False),
        ({"kept_alive_at": 1285}, 1295, 101_000, 100_000, 0, None),
        ({"kept_alive_at": 1285}, 1600, 101_000, 10_000, 0, None),
        ({"compacted": True}, 5000, 21_000, 0, 125_000 - 25_000, None),
        ({"compacted": True}, 1295, 21_000, 10_000, 10_000 - 13_500, None),
    ],
)
def test_a_return_shows_what_upkeep_saved_and_whether_keep_alives_hit(upkeep, back_at, prompt, cached, saved, hit):
    facts = (period(**upkeep), assumed_terms(), back_at, Spend(prompt_tokens=prompt, cached_tokens=cached))

    assert accounts.saved(*facts, said_tokens=1_000) == pytest.approx(saved)
    assert accounts.keep_alives_hit(*facts) is hit
