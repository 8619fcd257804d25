import pytest

from shunter.web.board.plots import stacked


def test_bars_stack_under_an_axis_of_round_figures():
    plot = stacked([[1, 2], [0, 0], [7, 0]])

    assert plot.ticks == [(0, 100), (2, 75), (4, 50), (6, 25), (8, 0)]
    assert [(bar.column, bar.series, bar.y, bar.height) for bar in plot.bars] == [
        (0, 0, 87.5, 12.5),
        (0, 1, 62.5, 25),
        (2, 0, 12.5, 87.5),
    ]


@pytest.mark.parametrize("tallest", [1e-6, 0.3, 1, 4, 4.01, 99, 2e9])
def test_the_tallest_bar_fits_and_fills_at_least_half(tallest):
    assert 50 <= stacked([[tallest]]).bars[0].height <= 100.0001
