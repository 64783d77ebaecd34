"""The exit code that a run earns."""

# The command line needs FailOn to print its help, which must not wait for pydantic.
from __future__ import annotations

from enum import StrEnum
from itertools import takewhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from farm.records.report import RowReport, RunReport

FINISHED = 0
GATE_MET = 1
NO_ANSWER = 3


class FailOn(StrEnum):
    REGRESSION = "regression"
    """One that is not fixed by the last column."""
    FAILURE = "failure"
    """In the last column."""


def exit_code(report: RunReport, fail_on: FailOn | None) -> int:
    """A gate that is surely met outranks a lab error elsewhere: mending the lab cannot undo it."""
    if fail_on is FailOn.REGRESSION and any(map(_stays_regressed, report.rows)):
        return GATE_MET
    cells = [cell for row in report.rows for cell in row.cells]
    last = [cell for cell in cells if cell.version == report.columns[-1]]
    if fail_on is FailOn.FAILURE and any(cell.verdict.bad for cell in last):
        return GATE_MET
    # A gate asks about the last column, for which no older one can answer.
    asked = last if fail_on else cells
    answered = any(cell.verdict.tested for cell in asked) and all(cell.verdict != "error" for cell in cells)
    answered = answered and all(one.verdict != "error" for one in report.tried)
    return FINISHED if answered and report.state == "done" else NO_ANSWER


def _stays_regressed(row: RowReport) -> bool:
    since_good = list(takewhile(lambda cell: not cell.verdict.good, reversed(row.cells)))
    # A later cell that the lab still owes may hold the fix.
    since_tested = takewhile(lambda cell: not cell.verdict.tested, since_good)
    if any(cell.verdict != "untestable" for cell in since_tested):
        return False
    unfixed = {cell.id for cell in since_good}
    return any(change.type == "regressed" and change.after_cell in unfixed for change in row.changes)
