"""The exit code that a run earns."""

# The command line needs FailOn to print its help, which must not wait for pydantic.
from __future__ import annotations

from enum import StrEnum
from itertools import takewhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from farm.records.report import Cell, Change, RowReport, RunReport

FINISHED = 0
GATE_MET = 1
NO_ANSWER = 3


class FailOn(StrEnum):
    REGRESSION = "regression"
    """One that is not fixed by the last column. A loss after a pass counts as one."""
    FAILURE = "failure"
    """In the last column. A loss after a pass counts as one, unless it is gained again by then."""


def exit_code(report: RunReport, fail_on: FailOn | None) -> int:
    """A gate that is surely met outranks a lab error elsewhere: mending the lab cannot undo it."""
    if fail_on and _newly_helped(report):
        return GATE_MET
    asked = _asked_columns(report)
    breaks = [change for row in report.rows for change in _lasting_breaks(row, asked)]
    if fail_on is FailOn.REGRESSION and breaks:
        return GATE_MET
    lost = any(change.type == "lost" for change in breaks)
    if fail_on is FailOn.FAILURE and (lost or any(cell.verdict.bad for cell in _last_cells(report))):
        return GATE_MET
    if fail_on and not any(cell.verdict.tested for cell in _last_cells(report)):
        return NO_ANSWER
    cells = [cell for row in report.rows for cell in row.cells]
    answered = any(cell.verdict.tested for cell in cells) and all(cell.verdict != "error" for cell in cells)
    answered = answered and all(one.verdict != "error" for one in report.tried)
    return FINISHED if answered and report.state == "done" else NO_ANSWER


def gate_warning(report: RunReport) -> str | None:
    """Explains an exit code that the matrix alone does not."""
    for cell in _newly_helped(report)[:1]:
        return f"--fail-on counts {cell.version} as broken: {cell.help_note}."
    untested = not any(cell.verdict.tested for cell in _last_cells(report))
    if report.last_column and untested and exit_code(report, FailOn.FAILURE) == NO_ANSWER:
        return f"--fail-on saw nothing of {report.last_column}, as none of its cells could be tested."
    return None


def _asked_columns(report: RunReport) -> set[str]:
    return set(report.columns[: report.columns.index(report.last_column) + 1] if report.last_column else ())


def _newly_helped(report: RunReport) -> list[Cell]:
    """The last tested cell of each row that has come to need an old import which the build has removed."""
    asked = _asked_columns(report)
    rows = (
        [cell for cell in row.cells if cell.version in asked and cell.verdict.tested] for row in report.rows
    )
    return [cells[-1] for cells in rows if any(cells[-1].needs_help_unlike(cell) for cell in cells)]


def _last_cells(report: RunReport) -> list[Cell]:
    return [cell for row in report.rows for cell in row.cells if cell.version == report.last_column]


def _lasting_breaks(row: RowReport, asked: set[str]) -> list[Change]:
    cells = [cell for cell in row.cells if cell.version in asked]
    since_good = list(takewhile(lambda cell: not cell.verdict.good, reversed(cells)))
    # A later cell that the lab still owes may hold the fix.
    since_tested = takewhile(lambda cell: not cell.verdict.tested, since_good)
    if any(cell.verdict != "untestable" for cell in since_tested):
        return []
    unfixed = {cell.id for cell in since_good}
    return [change for change in row.changes if change.breaks and change.after_cell in unfixed]
