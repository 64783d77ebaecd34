"""Paired timings, and what they show. The worker needs the rule too, to know when it may stop.

One run against one run is mostly noise on a shared machine. Here two builds take turns in fresh
processes, and a difference counts only if most pairs show it and the median ratio is large enough.
"""

import math
from collections.abc import Sequence
from statistics import median

from farm.records.base import Record

MOST_PAIRS = 30
PAIRS_THAT_MUST_AGREE = 22
SMALLEST_RATIO = 1.05
OBVIOUS_PAIRS, OBVIOUS_RATIO = 8, 1.5
"""This many pairs that all differ by this much leave no doubt."""
SMALLEST_LATENCY_CHANGE, SMALLEST_COMPILE_CHANGE = 20e-6, 0.05
"""Seconds. Nearly every release moves a tiny model's times by a few percent, and nobody would notice."""


class Timing(Record):
    """Of one process, in seconds."""

    latency: float
    """The fastest of ten inferences."""
    compile: float


class Pair(Record):
    baseline: Timing
    own: Timing


class Ratio(Record):
    """Own time over the baseline's: the median of the pairs, with its 95% interval."""

    ratio: float
    low: float
    high: float
    seconds: float
    baseline_seconds: float
    differs: bool | None
    """None while more pairs could still decide it."""


class Speed(Record):
    against: str = ""
    """The column that served as the baseline."""
    pairs: int
    latency: Ratio
    compile: Ratio

    @property
    def decided(self) -> bool:
        return bool(self.latency.differs) or None not in (self.latency.differs, self.compile.differs)


def compare_pairs(pairs: Sequence[Pair]) -> Speed:
    """Takes one pair or more."""
    return Speed(
        pairs=len(pairs),
        latency=_ratio([(p.baseline.latency, p.own.latency) for p in pairs], SMALLEST_LATENCY_CHANGE),
        compile=_ratio([(p.baseline.compile, p.own.compile) for p in pairs], SMALLEST_COMPILE_CHANGE),
    )


def _ratio(times: Sequence[tuple[float, float]], smallest_change: float) -> Ratio:
    ratios = sorted(max(own, 1e-9) / max(baseline, 1e-9) for baseline, own in times)
    changes = [abs(own - baseline) for baseline, own in times]
    count, middle = len(ratios), median(ratios)
    slower = sum(ratio > 1 for ratio in ratios)
    agreeing = max(slower, count - slower)
    noticeable = median(changes) >= smallest_change
    obvious = count >= OBVIOUS_PAIRS and (ratios[0] > OBVIOUS_RATIO or ratios[-1] < 1 / OBVIOUS_RATIO)
    out_of_reach = agreeing + MOST_PAIRS - count < PAIRS_THAT_MUST_AGREE
    negligible = count >= OBVIOUS_PAIRS and max(changes) < smallest_change
    differs: bool | None = None
    if noticeable and (
        obvious or (agreeing >= PAIRS_THAT_MUST_AGREE and max(middle, 1 / middle) > SMALLEST_RATIO)
    ):
        differs = True
    elif count >= MOST_PAIRS or out_of_reach or negligible:
        differs = False
    # The sign test's interval for a median, which assumes nothing about the noise.
    cut = max(0, math.floor(count / 2 - 0.98 * math.sqrt(count) - 0.5))
    return Ratio(
        ratio=middle,
        low=ratios[cut],
        high=ratios[-1 - cut],
        seconds=median(own for _, own in times),
        baseline_seconds=median(baseline for baseline, _ in times),
        differs=differs,
    )
