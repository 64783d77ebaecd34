"""Where a row's timings go in a plot: each version against the one before it, on a scale of ratios."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from farm.judge.speed import duration
from farm.records.report import Cell, RowReport
from farm.records.timing import Ratio

TOP, BOTTOM = 12, 108
"""Pixels. Across, places are in percent, so that a plot fits any width without scaling its text."""
_REACHES = (1.1, 1.25, 1.5, 2, 3, 5, 10, 100, 1000)


@dataclass(frozen=True, slots=True)
class Point:
    cell: Cell
    ratio: Ratio
    time: str
    x: float
    y: float
    low: float
    high: float

    @property
    def trend(self) -> str:
        return "same" if not self.ratio.differs else "slower" if self.ratio.ratio > 1 else "faster"


@dataclass(frozen=True, slots=True)
class Plot:
    title: str
    ticks: tuple[tuple[float, str], ...]
    points: tuple[Point, ...]


def plots_of(row: RowReport) -> list[Plot]:
    """Empty unless the row was timed."""
    timed = [(cell, cell.speed) for cell in row.cells if cell.speed]
    if not timed:
        return []
    return [
        _plot("Latency", [(cell, speed.latency) for cell, speed in timed]),
        _plot("Compile time", [(cell, speed.compile) for cell, speed in timed]),
    ]


def _plot(title: str, ratios: Sequence[tuple[Cell, Ratio]]) -> Plot:
    widest = max(max(ratio.high, 1 / ratio.low) for _, ratio in ratios)
    reach = next((one for one in _REACHES if one >= widest), widest)

    def height(ratio: float) -> float:
        # Logarithmic, so that twice as slow and twice as fast are equally far from the middle.
        return round((TOP + BOTTOM) / 2 - math.log(ratio, reach) * (BOTTOM - TOP) / 2, 1)

    points = []
    for place, (cell, ratio) in enumerate(ratios):
        x = round(100 * (place + 0.5) / len(ratios), 2)
        y, low, high = map(height, (ratio.ratio, ratio.low, ratio.high))
        points.append(Point(cell, ratio, duration(ratio.seconds), x, y, low, high))
    ticks = tuple((height(one), f"{one:.{3 if one > 1 else 2}g}×") for one in (reach, 1, 1 / reach))
    return Plot(title, ticks, tuple(points))
