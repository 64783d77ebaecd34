"""Narrowing a change that a run has found."""

from contextlib import suppress

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations.declaration import operation
from farm.coordinator.reports import load_report
from farm.coordinator.reruns import refuse_commits
from farm.coordinator.submission import catalogue_for, widen
from farm.records.errors import FarmError, InputError
from farm.records.matrix import Matrix
from farm.records.report import Change, RunReport
from farm.records.runs import BisectGoal
from farm.records.submission import Accepted
from farm.report.answer.phrases import Axes
from farm.report.answer.sentences import told_together
from farm.store import runs


@operation("POST", "/runs/{run}/bisect")
def bisect_change(
    coordinator: Coordinator,
    run: int,
    cell: int,
    nightly: bool = False,
    before: int | None = None,
    alike: bool = False,
) -> Accepted:
    """Bisects the change that ends at this cell, or else the one that starts there, as a new run.

    Two changes may end at one cell, and `before` then names the other side. With `alike`, it bisects
    every row that the answer tells in the same sentence.
    """
    refuse_commits(coordinator.store.own_run(run))
    old, job = coordinator.store.run(run).matrix, coordinator.store.query(runs.load_job, run)
    rows, change = _chosen(load_report(coordinator.store, run), cell, before, alike=alike)
    ends = change.before, change.after
    catalogue, filled = catalogue_for(job, coordinator.catalogue), None
    # The old run holds only the versions that its job listed. By now the job may mean others, or none.
    with suppress(FarmError):
        whole = coordinator.freezer.searchable(job, old.across)
        filled = _cut(whole.replace(criteria=old.criteria), rows, *ends)
    matrix, goal = filled or _cut(old, rows, *ends), BisectGoal(nightly=nightly)
    assert matrix is not None
    matrix = widen(catalogue, matrix, goal)
    if filled and not nightly and len(matrix.columns) == len(ends):
        raise InputError(f"nothing lies between {' and '.join(ends)}, so a bisect could not narrow this.")
    started = coordinator.start_run(job, matrix, goal)
    return Accepted(run=started, warnings=tuple(coordinator.catalogue.warnings))


def _chosen(report: RunReport, cell: int, before: int | None, *, alike: bool) -> tuple[list[Axes], Change]:
    beside = [
        ([axes for axes, _ in story] if alike else [own], change)
        for story in told_together(report)
        for own, change in story
        if cell in (change.before_cell, change.after_cell) and before in (None, change.before_cell)
    ]
    if not beside:
        run = report.run
        raise InputError(
            f"run {run} has no change at cell {cell}. `farm report {run} --json` gives each one's cells."
        )
    return max(beside, key=lambda pair: pair[1].after_cell == cell)


def _cut(matrix: Matrix, wanted: list[Axes], before: str, after: str) -> Matrix | None:
    """These rows from one column to another, with only those two listed. None if the matrix lacks any."""
    labels = [column.label for column in matrix.columns]
    rows = tuple(row for axes in wanted for row in matrix.rows_at(dict(axes)))
    if len(rows) < len(wanted) or before not in labels or after not in labels:
        return None
    columns = tuple(
        column.replace(listed=column.label in (before, after))
        for column in matrix.columns[labels.index(before) : labels.index(after) + 1]
    )
    return matrix.replace(rows=rows, columns=columns, fixed_rows=True)
