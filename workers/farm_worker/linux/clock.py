"""Measures an attempt's time, without the time for which farm or the machine stood still."""

import time
from functools import partial

_LONGEST_STEP = 0.25
_PAUSE = 1.0
# Unlike the monotonic clock, this one also shows that the machine was suspended.
_now = partial(time.clock_gettime, time.CLOCK_BOOTTIME)


class Stopwatch:
    """Its owner calls `tick` many times a second. A long gap between two calls is a pause.

    No clock of the kernel would do: they all run on through Ctrl-Z, and in a frozen container.
    """

    def __init__(self) -> None:
        self._began = self._last = _now()
        self.seconds = 0.0
        self.paused = False

    def tick(self) -> float:
        now = _now()
        step, self._last = now - self._last, now
        self.seconds += min(step, _LONGEST_STEP)
        self.paused |= step > _PAUSE
        return self.seconds

    @property
    def seconds_with_pauses(self) -> float:
        return self._last - self._began
