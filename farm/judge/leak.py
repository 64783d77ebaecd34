"""Whether memory keeps growing."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

FEWEST_SAMPLES = 12
SMALLEST_LEAK = 1 << 20
_PARTS = 4
_EVEN_SHARE = 0.1


def leak_in(samples: Sequence[int]) -> str | None:
    """Takes resident bytes at even intervals, and gives a message if they grow from start to end.

    A cache that fills levels off, and an allocator that takes a new arena makes one step. Only a leak
    grows in every part of the series.
    """
    if len(samples) < FEWEST_SAMPLES:
        return None
    ends = [len(samples) * part // _PARTS for part in range(_PARTS + 1)]
    levels = [median(samples[start:end]) for start, end in pairwise(ends)]
    growth = levels[-1] - levels[0]
    steady = all(after - before >= _EVEN_SHARE * growth for before, after in pairwise(levels))
    if growth < SMALLEST_LEAK or not steady:
        return None
    return (
        f"memory keeps growing after warm-up: by {growth / (1 << 20):.1f} MiB, with no sign of levelling off"
    )
