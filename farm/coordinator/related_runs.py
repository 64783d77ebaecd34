"""Finds the runs that looked at the same bug as a given one."""

from contextlib import suppress

from sqlalchemy import Connection

from farm.coordinator.reports import read_detail, read_report
from farm.records.builds import Source
from farm.records.errors import NotFoundError
from farm.records.report import RunReport
from farm.records.runs import NightlyGoal, Run
from farm.records.triage import Folder, ReduceGoal, WorkaroundsGoal
from farm.report.joining import joined
from farm.store import cells, runs, triage
from farm.store.store import Store

_MOST_RUNS = 20


def related_runs(connection: Connection, run: Run) -> list[Run]:
    """Oldest first, with the run itself. Runs of a job belong together if they fail on one very setup."""
    if run.imported or isinstance(run.goal, NightlyGoal):
        return [run]
    job, first = runs.load_header(connection, run.id).job, run
    with suppress(NotFoundError):
        while isinstance(first.goal, WorkaroundsGoal | ReduceGoal):
            first = runs.load_run(connection, first.goal.origin.run)
    found = {one.id: one for one in (first, run)}
    unread = [first]
    while unread and len(found) < _MOST_RUNS and has_one_order(first):
        for id in triage.runs_sharing_a_failure(connection, job, unread.pop().id, _MOST_RUNS):
            if id not in found and _fits(other := runs.load_run(connection, id), list(found.values())):
                found[id] = other
                unread.append(other)
    for search in reversed(triage.latest_searches(connection, job)):
        if search.done and search.origin.run in found:
            found[search.run] = runs.load_run(connection, search.run)
    return [found[id] for id in sorted(found)]


def joined_report(connection: Connection, related: list[Run]) -> RunReport:
    """All that they know together."""
    releases = max((one.matrix.releases for one in related), key=len)
    in_order = all(map(has_one_order, related))
    labels = [build.label for build in releases] if in_order else None
    return joined([read_report(connection, one) for one in related], labels)


def tested_columns(connection: Connection, run: Run, axes: dict[str, str]) -> set[str]:
    """The labels of those in which any related run has tested this row."""
    return {
        cell.version
        for one in related_runs(connection, run)
        for cell in cells.load_cells(connection, one.id)
        if cell.point and cell.finding.verdict.tested and one.matrix.rows[cell.point[0]].axes == axes
    }


def has_one_order(run: Run) -> bool:
    """Its columns are published OpenVINO builds, so those of another run fit in between."""
    return run.matrix.across == "openvino" and all(
        one.openvino and one.openvino.source is Source.INDEX and one.label == one.openvino.version
        for one in run.matrix.columns
    )


def _fits(other: Run, found: list[Run]) -> bool:
    """It is judged alike, and no row of it has the name of another setup."""
    own = [one for one in found if not isinstance(one.goal, WorkaroundsGoal | ReduceGoal)]
    setups = {frozenset(row.axes.items()): row.setup for one in own for row in one.matrix.rows}
    rules = {(one.matrix.criteria.digest(), repr(one.matrix.baseline)) for one in (other, *own)}
    same = all(setups.get(frozenset(row.axes.items()), row.setup) == row.setup for row in other.matrix.rows)
    return len(rules) == 1 and same and has_one_order(other)


def reduced_folder(store: Store, run: int) -> Folder | None:
    """With the versions of the run that the reduction started from, if that is still there."""
    from farm.report.reduced import folder_for

    frozen = store.run(run)
    with store.read() as connection:
        reduction = runs.load_summary(connection, run).reduction
        if reduction is None:
            return None
        detail, job = read_detail(connection, frozen, reduction.cell), runs.load_job(connection, run)
    matrix = frozen.matrix
    if isinstance(frozen.goal, ReduceGoal) and not frozen.imported:
        with suppress(NotFoundError):
            matrix = store.run(frozen.goal.origin.run).matrix
    return folder_for(detail, job, matrix)
