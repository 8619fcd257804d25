"""The geometry of a bar plot, in percent, so that it fits any width while its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

_MOST_TICKS = 4
_BAR_SHARE = 0.72


@dataclass(frozen=True)
class Bar:
    column: int
    series: int
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Plot:
    bars: list[Bar]
    ticks: list[tuple[float, float]]  # a value and its y


def stacked(columns: Sequence[Sequence[float]], top: float | None = None) -> Plot:
    """Lays out stacked columns. Without `top`, the axis ends at the first round figure that the tallest fits under."""
    tallest = top or max(map(sum, columns), default=0) or 1
    magnitude = 10 ** math.floor(math.log10(tallest / _MOST_TICKS))
    step = next(size * magnitude for size in (1, 2, 2.5, 5, 10) if size * magnitude * _MOST_TICKS >= tallest)
    steps, slot = math.ceil(round(tallest / step, 9)), 100 / max(len(columns), 1)
    scale = 100 / (steps * step)
    bars = [
        Bar(column, series, slot * (column + (1 - _BAR_SHARE) / 2), 100 - end * scale, slot * _BAR_SHARE, part * scale)
        for column, parts in enumerate(columns)
        for series, (part, end) in enumerate(zip(parts, accumulate(parts), strict=True))
        if part
    ]
    return Plot(bars, [(tick * step, 100 - tick * step * scale) for tick in range(steps + 1)])
