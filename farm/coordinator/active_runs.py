"""The runs that this process drives. The planner, the dispatcher and the workers signal each other here."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from sqlalchemy import Connection

from farm.locks import NumberedLocks
from farm.records.builds import Environment
from farm.records.hosts import Target
from farm.records.runs import UnderWay
from farm.store import queue


class ActiveRuns:
    def __init__(self, home: Path) -> None:
        self.ownership = NumberedLocks(home / "runs.lock")
        self.targets: Mapping[int, Mapping[str, Target]] = {}
        """By run and lane. Replaced, never changed in place."""
        self.upcoming: dict[int, tuple[Environment, ...]] = {}
        """By run, the environments that its plan is likely to ask for soon."""
        self.unplanned: dict[int, None] = {}
        """The runs that have changed since they were last planned, oldest change first."""
        self.results: Counter[int] = Counter()
        """By run, how many this process has taken."""
        self.eventful: set[int] = set()
        """The runs in which something did not pass, so that a result may call for other attempts."""
        self.searching: set[int] = set()
        """The small runs that are closing in on a change. A result is planned before its slot is refilled."""
        self.planner_due, self.dispatcher_due = threading.Event(), threading.Event()
        self._changed = threading.Condition()
        self._confirmed: dict[int, int] = {}
        self._error: Exception | None = None

    def __contains__(self, run: int) -> bool:
        return run in self.targets

    def add(self, run: int, targets: Iterable[Target]) -> None:
        """Adds the run, or more targets to it."""
        with self._changed:
            lanes = {**self.targets.get(run, {}), **{target.lane: target for target in targets}}
            self.targets = {**self.targets, run: lanes}

    def release(self, run: int) -> None:
        with self._changed:
            self.targets = {other: lanes for other, lanes in self.targets.items() if other != run}
            self._confirmed.pop(run, None)
            self.results.pop(run, None)
            self.ownership.release(run)
            self._changed.notify_all()

    def confirm(self, run: int, changes: int) -> None:
        """Notes how many of the run's changes await nothing more."""
        with self._changed:
            if changes != self._confirmed.get(run, 0):
                self._confirmed[run] = changes
                self._changed.notify_all()

    def replan(self, run: int) -> None:
        self.unplanned[run] = None
        self.planner_due.set()

    def under_way(self, connection: Connection) -> list[UnderWay]:
        """Of these runs only. Other processes may run attempts of their own in the same database."""
        return [one for one in queue.under_way(connection) if one.run in self]

    def fail(self, error: Exception) -> None:
        """Makes `wait_for_news` raise the error."""
        with self._changed:
            self._error = error
            self._changed.notify_all()

    def wait_for_news(self, run: int, seconds: float) -> None:
        """Returns early only if the run is one of these, and ends or has a change confirmed."""

        def news() -> bool:
            return (was_active and run not in self) or self._confirmed.get(run) != confirmed

        with self._changed:
            was_active, confirmed = run in self, self._confirmed.get(run)
            self._changed.wait_for(lambda: self._error or news(), seconds)
        if self._error:
            raise self._error
