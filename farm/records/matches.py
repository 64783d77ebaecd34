"""Stored jobs that have the failure of a pasted log."""

from pydantic import Field

from farm.records.base import Record
from farm.records.report import RowChange
from farm.records.triage import Workaround

MOST_PASTED = 4 << 20


class Pasted(Record):
    text: str = Field(max_length=MOST_PASTED)
    """A log, a whole bug report, or a few words of an error."""


class Match(Record):
    job: str
    run: int
    issue: str | None = None
    message: str
    signature: str
    cell: int
    """The newest that has the failure."""
    version: str
    across: str
    changes: tuple[RowChange, ...] = ()
    """Those in which this failure came or went."""
    workarounds: tuple[Workaround, ...] = ()


class Matches(Record):
    matches: tuple[Match, ...]
    """One for each job, best first."""
