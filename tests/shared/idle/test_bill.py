from math import inf

import pytest

from shunter.shared.idle.plan import Plan
from shunter.shared.idle.records import Activity, ModelRequest
from shunter.shared.idle.replay import IdlePeriod, bill
from shunter.shared.idle.terms import CacheTerms


@pytest.mark.parametrize(
    ("seconds", "reused", "plan", "tokens"),
    [
        pytest.param(299, 100_000, Plan(), 0, id="back in time"),
        pytest.param(300, 100_000, Plan(), 115_000, id="lapsed"),
        pytest.param(500, 100_000, Plan((285, 570)), 10_000, id="the return cancels the second keep-alive"),
        pytest.param(900, 100_000, Plan((285, 570)), 20_000 + 115_000, id="kept alive in vain"),
        pytest.param(inf, 0, Plan((285,), 570), 20_000 + 20_000, id="never back"),
        pytest.param(400, 100_000, Plan((), 285), 30_000 + 42_500 - 9_000, id="warm compaction"),
        pytest.param(900, 100_000, Plan((), 310), 145_000 + 42_500 - 9_000 + 11_500, id="cold compaction"),
        pytest.param(900, 10_000, Plan((), 285), 30_000 + 11_500, id="back with a new conversation"),
    ],
)
def test_a_period_is_billed_for_what_was_sent_and_what_had_to_be_written_again(
    seconds: float, reused: int, plan: Plan, tokens: int
) -> None:
    period = IdlePeriod(ModelRequest(0, 100_000, 10_000, 10, Activity.IDLE), seconds, reused)
    assert bill(period, plan, CacheTerms(300, 0.1, 1.25, 5, 4096)) == pytest.approx(tokens)
