"""The coordinator's side of the worker protocol."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from farm.coordinator.recording import record
from farm.records.builds import Environment
from farm.records.files import File
from farm.records.observation import Observation
from farm.records.protocol import Work
from farm.records.runs import AttemptState
from farm.records.setup import Setup
from farm.store import attempts, cells, queue
from farm.store.attempts import StoredAttempt
from farm.store.tables import now

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator

_LOOK_AHEAD = 48
_MOST_UPCOMING = 3
_MOST_SIBLINGS = 16


class WorkerLink:
    """What one worker may do, which is only ever about its own attempts."""

    def __init__(self, coordinator: "Coordinator", worker: str) -> None:
        self._coordinator = coordinator
        self._worker = worker

    def claim(self, attempt: int, *, again: bool = False) -> Work | None:
        """`again` says that the reply to an earlier claim may have been lost."""
        coordinator = self._coordinator
        with coordinator.database.write() as connection:
            stored = attempts.load_attempts(connection, [attempt]).get(attempt)
            until = now() + coordinator.fleet.lease
            if stored is None or not queue.mark_running(
                connection, attempt, self._worker, until, again=again
            ):
                return None
            setup = cells.load_setup(connection, stored.setup_key)
            return Work(
                attempt=attempt,
                run=stored.run,
                ordinal=stored.ordinal,
                device=stored.device or "",
                setup=setup,
                upcoming=self._upcoming(connection, stored, setup),
                siblings=queue.count_siblings(connection, stored.run, stored.environment, _MOST_SIBLINGS),
            )

    def fetch(self, attempt: int, sha256: str, to: Path) -> None:
        self._coordinator.files.copy(sha256, to)

    def upload(self, attempt: int, path: Path) -> File:
        return self._coordinator.files.add(path)

    def finish(self, attempt: int, observation: Observation) -> None:
        expected = (AttemptState.RUNNING, AttemptState.LOST)
        record(self._coordinator, attempt, observation, worker=self._worker, expected=expected)

    def _upcoming(
        self, connection: Connection, claimed: StoredAttempt, setup: Setup
    ) -> tuple[Environment, ...]:
        head = queue.head_of(connection, setup.target.lane, list(self._coordinator.driven), _LOOK_AHEAD)
        others = {
            one.environment: one.setup_key
            for one in head
            if one.run == claimed.run and one.environment != claimed.environment
        }
        queued = [
            cells.load_setup(connection, key).environment for key in list(others.values())[:_MOST_UPCOMING]
        ]
        return (*queued, *self._coordinator.planner.upcoming(claimed.run))
