"""The coordinator as the worker's core sees it, across the network."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from farm.records.files import File, describe_file
from farm.records.messages import AttemptResult, Checked
from farm.records.observation import Observation
from farm.records.protocol import Work
from farm.records.setup import Setup
from farm_worker.attempt.log import end_of
from farm_worker.lab.line import Line
from farm_worker.lab.spool import Spool

_CHECK_LOG = 16 * 2**10


@dataclass
class HealthCheck:
    """A try of the controls. It runs as an attempt does, but under a negative id, which no run has."""

    work: Work
    log: str = ""
    outcome: Checked | None = None


class HttpLink:
    def __init__(self, line: Line, spool: Spool, deliver: Callable[[AttemptResult], None]) -> None:
        self._line, self._spool, self._deliver = line, spool, deliver
        self._claimed: dict[int, Work] = {}
        self._checks: dict[int, HealthCheck] = {}
        self._check_ids = itertools.count(-1, -1)

    def claim(self, attempt: int) -> Work | None:
        if check := self._checks.get(attempt):
            return check.work
        if work := self._line.claim(attempt):
            self._claimed[attempt] = work
        return work

    def fetch(self, attempt: int, sha256: str, to: Path) -> None:
        self._line.download(attempt, sha256, to)

    def upload(self, attempt: int, path: Path) -> File:
        if check := self._checks.get(attempt):
            check.log = end_of(path, _CHECK_LOG)
            return describe_file(path)
        return self._spool.add_file(attempt, path)

    def finish(self, attempt: int, observation: Observation) -> None:
        if check := self._checks.get(attempt):
            check.outcome = Checked(setup=check.work.setup, observation=observation, log=check.log)
            return
        work = self._claimed.pop(attempt)
        key = work.setup.digest()
        result = AttemptResult(attempt=attempt, device=work.device, setup_key=key, observation=observation)
        self._deliver(self._spool.seal(result))

    def add_check(self, device: str, setup: Setup) -> HealthCheck:
        check = HealthCheck(Work(attempt=next(self._check_ids), run=0, ordinal=0, device=device, setup=setup))
        self._checks[check.work.attempt] = check
        return check

    def forget(self, attempt: int) -> None:
        self._checks.pop(attempt, None)
        if self._claimed.pop(attempt, None):
            self._spool.drop(attempt)
