from math import log

import pytest

from shunter.shared.idle.history import Activity, ModelRequest, Returns, advanced

FIRST = advanced(None, ModelRequest(1000, 200_000, 15_000, 300, 10, Activity.IDLE))


def test_a_return_counts_for_the_phase_that_it_ends() -> None:
    history = advanced(FIRST, ModelRequest(2800, 201_000, 15_000, 300, 10, Activity.WAITING))
    assert history.idle_returns == pytest.approx(Returns(1, log(2)))
    assert history.waiting_returns == Returns()


def test_a_short_gap_is_no_return() -> None:
    assert advanced(FIRST, ModelRequest(1285, 201_000, 15_000, 300, 10, Activity.IDLE)).idle_returns == Returns()


def test_a_smaller_context_is_a_fresh_start_unless_upkeep_made_it() -> None:
    smaller = ModelRequest(2800, 35_000, 15_000, 300, 10, Activity.IDLE)
    assert advanced(FIRST, smaller).fresh_starts == 1
    assert advanced(FIRST, smaller, compacted_by_upkeep=True).fresh_starts == 0
