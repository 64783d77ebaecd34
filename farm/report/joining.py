"""Joins the runs that looked at one bug into one report, so that each of them gives the same comment."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from farm.records.builds import Position
from farm.records.report import Cell, Change, RowReport, RunReport
from farm.report.answer.triage import SEARCHES


def joined(reports: Sequence[RunReport], releases: Sequence[str] | None) -> RunReport:
    """Takes them oldest first. Without `releases`, their columns have no common order, and stay apart."""
    main = max(reversed(reports), key=lambda one: (one.kind not in SEARCHES, len(one.columns)))
    searches = [one for one in reports if one.kind in SEARCHES and one is not main]
    by_cell = {
        (one.workarounds[0].version, one.workarounds[0].device): one for one in reports if one.workarounds
    }
    reductions = [one.reduction for one in reversed(reports) if one.reduction]
    unfinished = next((one for one in reports if one.state != "done"), main)
    report = main.replace(
        state=unfinished.state,
        notes=tuple(dict.fromkeys(note for one in (main, *searches) for note in one.notes)),
        workarounds=tuple(found for one in by_cell.values() for found in one.workarounds),
        tried=next((one.tried for one in reversed(reports) if one.tried or one.workarounds), ()),
        reduction=min(reductions, key=lambda one: (not one.confirmed, one.operations), default=None),
    )
    return report if releases is None or len(reports) == 1 else _with_rows(report, reports, releases)


def _with_rows(report: RunReport, reports: Sequence[RunReport], releases: Sequence[str]) -> RunReport:
    rows: dict[frozenset[tuple[str, str]], list[RowReport]] = {}
    for row in (row for one in (report, *reports) for row in one.rows):
        rows.setdefault(frozenset(row.axes.items()), []).append(row)
    columns = sorted({label for one in reports for label in one.columns}, key=Position.of)
    listed = {
        label
        for one in reports
        if one.kind not in SEARCHES
        for label in one.columns
        if label not in one.unlisted
    }

    def between(first: str, last: str) -> tuple[str, ...]:
        return tuple(one for one in releases if Position.of(first) < Position.of(one) < Position.of(last))

    return report.replace(
        kind="bisect" if any(one.bisects for one in reports) else report.kind,
        columns=tuple(columns),
        unlisted=tuple(label for label in columns if label not in listed),
        skipped={last: gap for first, last in pairwise(columns) if (gap := between(first, last))},
        rows=tuple(_row(own) for own in rows.values()),
    )


def _row(rows: Sequence[RowReport]) -> RowReport:
    cells: dict[str, Cell] = {}
    for cell in sorted((cell for row in rows for cell in row.cells), key=_weight):
        cells[cell.version] = cell
    own = {cell.id: cell for row in rows for cell in row.cells}
    changes = [
        change
        for row in rows
        for change in row.changes
        if all(
            own[id].verdict.bad == cells[own[id].version].verdict.bad
            for id in (change.before_cell, change.after_cell)
        )
    ]
    kept: list[Change] = []
    for change in sorted(changes, key=lambda one: (len(one.gap), not one.confirmed)):
        if not any(_holds(change, narrower) for narrower in kept):
            kept.append(_on(change, cells))
    return RowReport(
        axes=rows[0].axes,
        cells=tuple(sorted(cells.values(), key=lambda cell: Position.of(cell.version))),
        changes=tuple(sorted(kept, key=lambda change: Position.of(change.after))),
    )


def _weight(cell: Cell) -> tuple[bool, bool, int, int]:
    """One failure outweighs any number of passes, as it does among a cell's attempts."""
    return cell.verdict.tested, cell.verdict.bad, cell.attempts, cell.id


def _holds(wide: Change, narrow: Change) -> bool:
    first, before, after, last = map(Position.of, (wide.before, narrow.before, narrow.after, wide.after))
    return wide.type is narrow.type and first <= before and after <= last


def _on(change: Change, cells: Mapping[str, Cell]) -> Change:
    return change.replace(before_cell=cells[change.before].id, after_cell=cells[change.after].id)
