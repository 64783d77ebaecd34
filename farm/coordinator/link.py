"""The worker protocol as plain calls, for a worker in the coordinator's own process."""

from pathlib import Path
from typing import TYPE_CHECKING

from farm.coordinator.granting import grant
from farm.coordinator.recording import AWAITED, record
from farm.records.files import File
from farm.records.observation import Observation
from farm.records.protocol import Claim, Work

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator


class WorkerLink:
    """What one worker may do, which is only ever about its own attempts."""

    def __init__(self, coordinator: "Coordinator", worker: str) -> None:
        self._coordinator = coordinator
        self._worker = worker

    def claim(self, attempt: int) -> Work | None:
        return grant(self._coordinator, [(self._worker, Claim(attempt=attempt))])[0]

    def fetch(self, attempt: int, sha256: str, to: Path) -> None:
        self._coordinator.files.copy(sha256, to)

    def upload(self, attempt: int, path: Path) -> File:
        return self._coordinator.files.add(path)

    def finish(self, attempt: int, observation: Observation) -> None:
        record(self._coordinator, attempt, observation, worker=self._worker, expected=AWAITED)
