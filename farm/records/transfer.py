"""A run as it travels between farms. Only add fields, with defaults: later releases must read old exports."""

from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field

from farm.records.base import Record
from farm.records.files import File
from farm.records.hosts import Host
from farm.records.job import Job
from farm.records.matrix import Matrix
from farm.records.observation import Observation
from farm.records.runs import AttemptState, Goal, Role, RunState, Summary
from farm.records.setup import Setup
from farm.records.verdicts import ChangeType, Finding

EXPORT_FORMAT = 1
_Moment = Annotated[datetime, Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))]
"""A time at either end of the calendar would overflow in another time zone."""


class ExportedAttempt(Record):
    ordinal: int = Field(ge=0, lt=2**31)
    state: AttemptState
    host: Host | None = None
    started: _Moment | None = None
    finding: Finding | None = None
    observation: Observation | None = None


class ExportedCell(Record):
    id: int
    """As the rest of the export names it. The farm that imports it gives it another."""
    role: Role
    point: tuple[int, int] | None = None
    version: str
    setup: Setup | None = None
    finding: Finding
    counted: int = Field(ge=0, lt=2**31)
    reused: bool = False
    host: str | None = None
    attempts: tuple[ExportedAttempt, ...] = ()


class ExportedRun(Record):
    format: int = EXPORT_FORMAT
    uuid: UUID
    state: RunState
    created: _Moment
    finished: _Moment
    job: Job
    matrix: Matrix
    goal: Goal
    summary: Summary
    cells: tuple[ExportedCell, ...]
    changes: tuple[tuple[int, int, ChangeType], ...] = ()
    """The cells before and after each."""
    withheld: tuple[str, ...] = ()
    """The parts of the job that were hidden, and without which it would run differently."""

    @property
    def files(self) -> list[File]:
        """The job's files, the logs, and what attempts made, such as a reduced model."""
        seen = (attempt.observation for cell in self.cells for attempt in cell.attempts)
        return [*self.job.files.values(), *(file for one in seen if one for file in one.files)]


class Deleted(Record):
    run: int
    kept_attempts: int
    """Those that other runs have reused."""
    freed: int
    """Bytes."""
