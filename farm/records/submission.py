"""What is sent to start a run, and what comes back."""

from farm.records.base import Record
from farm.records.job import Job
from farm.records.runs import Goal, MatrixGoal


class Submission(Record):
    job: Job
    goal: Goal = MatrixGoal()
    fresh: bool = False


class Accepted(Record):
    run: int
    warnings: tuple[str, ...] = ()


class Preview(Record):
    job: str
    across: str
    columns: tuple[str, ...]
    rows: tuple[dict[str, str], ...]
    files: dict[str, int]
    """What would be sent, with sizes in bytes."""
    warnings: tuple[str, ...] = ()
