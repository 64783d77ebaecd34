"""Reads a run back from the store, in the form that users see."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from sqlalchemy import Connection

from farm.coordinator.suites import of_one_test
from farm.judge.changes import CONFIRMATIONS
from farm.plan.bisect.branches import first_release, is_nightly
from farm.records.builds import Source
from farm.records.errors import NotFoundError
from farm.records.matrix import Matrix
from farm.records.modes import Mode
from farm.records.protocol import poisons_heap
from farm.records.reasons import Code
from farm.records.report import AttemptDetail, Cell, CellDetail, Change, RowChange, RowReport, RunReport
from farm.records.runs import Run, RunState
from farm.records.suites import TEST_AXIS, WHOLE_SUITE
from farm.records.verdicts import Step, Verdict
from farm.report.reasons import worded, worded_summary
from farm.report.stdout import with_difference
from farm.store import attempts, cells, runs
from farm.store.cells import StoredCell, StoredChange
from farm.store.database import batches
from farm.store.store import Store
from farm.store.whole_runs import room_for

_CELL_FIELDS = set(Cell.model_fields)
"""Shared by all cells. A set for each would be half the memory of a large report."""


def load_report(store: Store, run: int) -> RunReport:
    frozen = store.run(run)
    with room_for(frozen.matrix):
        return store.query(read_report, frozen)


def read_report(connection: Connection, run: Run) -> RunReport:
    header = runs.load_header(connection, run.id)
    matrix = run.matrix
    rows: dict[int, dict[int, Cell]] = defaultdict(dict)
    points = {}
    unread = cells.load_cells(connection, run.id)
    while unread:
        stored = unread.pop()  # Its memory serves for the cells that follow.
        # A row may have been added since the matrix was read.
        if stored.point and stored.point[0] < len(matrix.rows):
            points[stored.id] = row, column = stored.point
            rows[row][column] = _cell(stored, matrix, header.state)
    changes = defaultdict(list)
    for change in cells.load_changes(connection, run.id):
        # On PostgreSQL a change may be newer than the cells that were read before it.
        if change.before_cell in points and change.after_cell in points:
            (row, before), (_, after) = points[change.before_cell], points[change.after_cell]
            changes[row].append(((after, -before), _change(change, rows[row], before, after, matrix)))
    shown = sorted({column for row in rows.values() for column in row})
    return RunReport(
        **dict(header),
        **dict(worded_summary(runs.load_summary(connection, run.id))),
        across=matrix.across,
        columns=tuple(matrix.columns[column].label for column in shown),
        unlisted=tuple(matrix.columns[column].label for column in shown if not matrix.columns[column].listed),
        skipped={
            matrix.columns[last].label: gap
            for first, last in pairwise(shown)
            if (gap := _gap(matrix, first, last))
        },
        rows=tuple(
            RowReport(
                axes=matrix.rows[row].axes,
                cells=tuple(rows[row][column] for column in sorted(rows[row])),
                changes=tuple(change for _, change in sorted(changes[row], key=lambda pair: pair[0])),
            )
            for row in _in_order(matrix, rows)
        ),
    )


def confirmed_changes(connection: Connection, run: Run, state: RunState) -> Iterator[RowChange]:
    """Reads only the cells beside them. Of rows that have the same change, it gives the first."""
    matrix = run.matrix
    for some in batches(cells.settled_changes(connection, run.id, CONFIRMATIONS)):
        ids = [id for one in some for id in (one.before_cell, one.after_cell)]
        found = {
            one.id: (one.point, _cell(one, matrix, state))
            for one in cells.load_cells(connection, run.id, ids)
            if one.point and one.point[0] < len(matrix.rows)
        }
        for one in some:
            if one.before_cell in found:
                ((row, first), before), ((_, last), after) = found[one.before_cell], found[one.after_cell]
                change = _change(one, {first: before, last: after}, first, last, matrix)
                yield RowChange(**dict(change), axes=matrix.rows[row].axes)


def _in_order(matrix: Matrix, rows: Iterable[int]) -> list[int]:
    """The tests of a suite stand together, though their rows were added at the end."""
    firsts: dict[object, int] = {}
    return sorted(sorted(rows), key=lambda row: firsts.setdefault(matrix.rows[row].suite_axes, row))


def read_detail(connection: Connection, run: Run, cell: int) -> CellDetail:
    return only_detail(read_details(connection, run, [cell]), run.id, cell)


def only_detail(details: Iterator[CellDetail], run: int, cell: int) -> CellDetail:
    if detail := next(details, None):
        return detail
    raise NotFoundError(f"run {run} has no cell {cell}. `farm report {run} --json` gives the ids.")


def read_details(connection: Connection, run: Run, ids: Sequence[int]) -> Iterator[CellDetail]:
    """With the job's secrets. `redaction.shown_details` gives what a user may see."""
    for own_detail in _own_details(connection, run, ids):
        detail = own_detail
        reruns = [int(str(one.data["cell"])) for one in detail.cell.remarks if one.code is Code.RAN_AGAIN]
        if reruns and (rerun := next(_own_details(connection, run, reruns[-1:]), None)):
            first = (one.replace(superseded=True) for one in detail.attempts)
            detail = detail.replace(setup=rerun.setup, attempts=(*first, *rerun.attempts))
        if detail.setup and detail.setup.traits.has_tests:
            test = detail.axes.get(TEST_AXIS, WHOLE_SUITE)
            own = tuple(of_one_test(one, test) for one in detail.attempts)
            detail = detail.replace(setup=detail.setup.for_test(test), attempts=own)
        yield detail


def _own_details(connection: Connection, run: Run, ids: Sequence[int]) -> Iterator[CellDetail]:
    state = runs.load_header(connection, run.id).state
    found = cells.load_cells(connection, run.id, ids)
    sources = cells.cells_with_attempts(connection, run.id, found)
    tries = attempts.load_tries(connection, run.id, list(set(sources.values())))
    ended = attempts.load_attempts(connection, [one.attempt for own in tries.values() for one in own])
    hosts = attempts.load_hosts(connection, ended.values())
    for stored in found:
        setup = cells.load_setup(connection, stored.setup_key) if stored.setup_key else None
        device = {"device": setup.target.device} if setup else {}
        yield CellDetail(
            run=run.id,
            role=stored.role,
            axes=run.matrix.rows[stored.point[0]].axes if stored.point else device,
            cell=_cell(stored, run.matrix, state),
            setup=setup,
            attempts=tuple(
                AttemptDetail(
                    id=one.attempt,
                    ordinal=one.ordinal,
                    state=one.state,
                    poisoned=poisons_heap(one.ordinal),
                    reused=one.reused,
                    host=hosts.get(ended[one.attempt].host_key or ""),
                    started=ended[one.attempt].started,
                    finding=one.finding and worded(one.finding),
                    observation=ended[one.attempt].observation,
                )
                for one in sorted(
                    tries.get(sources[stored.id], ()), key=lambda one: (one.ordinal, one.attempt)
                )
            ),
        )


def _cell(stored: StoredCell, matrix: Matrix, state: RunState) -> Cell:
    fields: dict[str, Any] = {**vars(worded(stored.finding)), "mode": Mode.PHYSICAL, "driver": None}
    fields["commit"] = matrix.columns[stored.point[1]].commit if stored.point else None
    if state is RunState.CANCELLED and stored.finding.verdict is Verdict.PENDING:
        fields |= {"verdict": Verdict.CANCELLED, "reason": None, "why": None}
    if stored.point:
        target = matrix.rows[stored.point[0]].setup.target
        driver = matrix.columns[stored.point[1]].driver or (target.driver and target.driver.name)
        fields |= {"mode": target.mode, "driver": driver}
    return Cell.model_construct(
        _CELL_FIELDS,
        **fields,
        id=stored.id,
        version=stored.version,
        attempts=stored.attempts,
        reused=stored.reused,
        host=stored.host,
    )


def _change(stored: StoredChange, row: dict[int, Cell], first: int, last: int, matrix: Matrix) -> Change:
    type, before, after = stored.type, row[first], row[last]
    gap = _gap(matrix, first, last)
    release = first_release(matrix, row, Step(type=type, before=first, after=last))
    if gap and release == _version(matrix, last):
        release = None  # A release that the job left out may have the change already.
    change = Change.between(
        before,
        after,
        type=type,
        gap=gap,
        first_release=release,
        confirmed=not stored.awaited and min(before.attempts, after.attempts) >= CONFIRMATIONS,
    )
    return with_difference(change, before, after)


def _gap(matrix: Matrix, first: int, last: int) -> tuple[str, ...]:
    """The columns between two others, and between two releases also those that the job left out."""
    # A nightly does not lie between two releases, nor a release between two nightlies.
    lines = {is_nightly(matrix, matrix.columns[end]) for end in (first, last)}
    between = [one.label for one in matrix.columns[first + 1 : last] if is_nightly(matrix, one) in lines]
    releases = [build.version for build in matrix.releases]
    ends = _version(matrix, first), _version(matrix, last)
    if matrix.across == "openvino" and all(end in releases for end in ends):
        labels = {_version(matrix, place): matrix.columns[place].label for place in range(first + 1, last)}
        inside = releases[releases.index(ends[0]) + 1 : releases.index(ends[1])]
        between = [labels.get(release, release) for release in inside] + between
    return tuple(dict.fromkeys(between))


def _version(matrix: Matrix, column: int) -> str:
    """Of a published build, whatever name the job gives it. Empty for any other column."""
    build = matrix.columns[column].openvino
    return build.label if build and build.source is Source.INDEX else ""
