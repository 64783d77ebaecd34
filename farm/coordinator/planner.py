"""Advances the runs that have news, on a thread of its own."""

import threading
import time
from typing import TYPE_CHECKING

from farm.coordinator.advancing import advance
from farm.records.builds import Environment
from farm.store import queue

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator

_REST_RATIO = 30
"""While workers have a queue to get on with, planning takes one part in this many of the time."""
_SHORTEST_REST, _LONGEST_REST = 2, 120
_PAUSE = 0.02
"""Or each result would cost a query, only to learn that its run can wait."""


class Planner:
    """Planning reads a whole run, so a large run is planned less often rather than after every result."""

    def __init__(self, coordinator: "Coordinator") -> None:
        self._coordinator = coordinator
        self._news: dict[int, None] = {}
        self._guard = threading.Lock()
        self._woken = threading.Event()
        self._one_at_a_time = threading.Lock()
        self._rest_until: dict[int, float] = {}
        self._upcoming: dict[int, tuple[Environment, ...]] = {}

    def wake(self, run: int | None = None) -> None:
        if run is not None:
            with self._guard:
                self._news[run] = None
        self._woken.set()

    def upcoming(self, run: int) -> tuple[Environment, ...]:
        return self._upcoming.get(run, ())

    def wait(self, seconds: float) -> None:
        self._woken.wait(seconds)
        self._woken.clear()

    def step(self) -> None:
        with self._guard:
            news = list(self._news)
        for run in news:
            with self._coordinator.guarded():
                if run not in self._coordinator.driven:
                    self._forget(run)
                elif time.monotonic() >= self._rest_until.get(run, 0) or not self._has_queued(run):
                    self.advance(run)
        if any(run in self._news for run in news):
            self._coordinator.pause(_PAUSE)

    def advance(self, run: int) -> None:
        """Plans a run now, until nothing more can be learnt without running something."""
        coordinator = self._coordinator
        with self._one_at_a_time:
            self._forget(run)
            began = time.thread_time()
            try:
                frozen, lets_end = coordinator.run(run), coordinator.keeper.lets_end
                while (step := advance(coordinator.database, coordinator.files, frozen, lets_end)).again:
                    coordinator.dispatcher.wake()
            except BaseException:
                with self._guard:
                    self._news[run] = None
                raise
            if step.state.ended:
                coordinator.release(run)
            else:
                # Each run has an equal share, so that a large one keeps no small one waiting.
                rest = _REST_RATIO * len(coordinator.driven) * (time.thread_time() - began)
                self._rest_until[run] = time.monotonic() + min(max(rest, _SHORTEST_REST), _LONGEST_REST)
                self._upcoming[run] = step.upcoming
        coordinator.dispatcher.wake()

    def _has_queued(self, run: int) -> bool:
        with self._coordinator.database.read() as connection:
            return queue.has_queued(connection, run)

    def _forget(self, run: int) -> None:
        with self._guard:
            self._news.pop(run, None)
        self._rest_until.pop(run, None)
        self._upcoming.pop(run, None)
