"""Runs setups that belong to no run, such as the controls of a self-test. It needs no coordinator."""

import itertools
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from farm.records.errors import LabError, NotFoundError
from farm.records.files import File, describe_file
from farm.records.hosts import Host
from farm.records.messages import Checked
from farm.records.observation import Observation
from farm.records.protocol import Passes, Work
from farm.records.settings import Settings
from farm.records.setup import Setup
from farm_worker.process.log import end_of
from farm_worker.worker import Worker

_LOG_BYTES = 16 * 2**10


@dataclass
class _Check:
    work: Work
    files: dict[str, Path]
    """By their hashes."""
    log: str = ""
    observation: Observation | None = None


class Checker:
    """It is the `Link` of a worker of its own."""

    def __init__(self, settings: Settings, host: Host, passes: Passes) -> None:
        self._worker = Worker(settings, host, self, passes)
        self._checks: dict[int, _Check] = {}
        self._numbers = itertools.count(1)

    def check(self, device: str, setup: Setup, files: Iterable[Path] = ()) -> Checked:
        work = Work(attempt=next(self._numbers), run=0, ordinal=0, device=device, setup=setup)
        self._checks[work.attempt] = _Check(work, {describe_file(path).sha256: path for path in files})
        self._worker.run_attempt(work.attempt)
        done = self._checks.pop(work.attempt)
        if done.observation is None:
            raise LabError(f"The check of {device} was stopped.")
        return Checked(setup=setup, observation=done.observation, log=done.log)

    def close(self) -> None:
        self._worker.close()

    def claim(self, attempt: int) -> Work:
        return self._checks[attempt].work

    def fetch(self, attempt: int, sha256: str, to: Path) -> None:
        if (path := self._checks[attempt].files.get(sha256)) is None:
            raise NotFoundError("A check can use only builds from an index.")
        shutil.copyfile(path, to)

    def upload(self, attempt: int, path: Path) -> File:
        self._checks[attempt].log = end_of(path, _LOG_BYTES)  # The log comes last.
        return describe_file(path)

    def finish(self, attempt: int, observation: Observation) -> None:
        self._checks[attempt].observation = observation
