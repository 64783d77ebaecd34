"""Samples resident memory for `check: leak`."""

from __future__ import annotations

import ctypes
import gc
import mmap
import time
from typing import Callable

from .journal import Journal
from .request import Obstacle

FEWEST_SAMPLES = 12
_MOST_SAMPLES = 64
_REPETITIONS = 48
_WARM_UP_SHARE = 4
"""The first quarter of any series is warm-up."""


class Sampler:
    """Samples at a repro's own calls, however many: the interval doubles whenever the series is full."""

    def __init__(self, journal: Journal) -> None:
        self.active = False
        self._journal = journal
        self._samples: list[int] = []
        self._calls = 0
        self._interval = 1

    @property
    def has_enough(self) -> bool:
        return len(_after_warm_up(self._samples)) >= FEWEST_SAMPLES

    def tick(self) -> None:
        if not self.active:
            return
        self._calls += 1
        if self._calls % self._interval:
            return
        self._samples.append(_resident_bytes())
        if len(self._samples) == _MOST_SAMPLES:
            self._samples = self._samples[1::2]
            self._interval *= 2
        if self.has_enough:
            self._journal.note(memory_samples=_after_warm_up(self._samples))


def sample_repetitions(journal: Journal, repeat: Callable[[], None], timeout: float) -> None:
    """Stops early, well within the timeout, if repetitions are slow."""
    deadline = time.monotonic() + timeout / 2
    samples: list[int] = []
    while len(samples) < _REPETITIONS and time.monotonic() < deadline:
        repeat()
        samples.append(_resident_bytes())
    if len(_after_warm_up(samples)) < FEWEST_SAMPLES:
        raise Obstacle(f"`check: leak` had time for only {len(samples)} repetitions. Raise `timeout`")
    journal.note(memory_samples=_after_warm_up(samples))


def _after_warm_up(samples: list[int]) -> list[int]:
    return samples[len(samples) // _WARM_UP_SHARE :]


def _resident_bytes() -> int:
    # Garbage that nobody has collected yet, and pages that malloc keeps for later, are not leaks.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    with open("/proc/self/statm", "rb") as stream:
        return int(stream.read().split()[1]) * mmap.PAGESIZE
