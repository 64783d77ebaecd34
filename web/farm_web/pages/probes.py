"""Replays a bisect: what each probe found, and what was still open after it. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from farm.judge.changes import steps_along
from farm.plan.bisect.branches import line_of
from farm.records.matrix import Matrix
from farm.records.report import Cell, RowReport, RunReport
from farm.records.verdicts import Verdict

_MOST_SEARCHES = 6
_MOST_PROBES = 40


@dataclass(frozen=True, slots=True)
class Probe:
    cell: Cell
    at: float
    """In percent of the track, which runs from the search's first build to its last."""
    spans: tuple[tuple[float, float], ...]
    """The stretches that are known to hold a change."""
    left: int
    """Builds inside them that are yet to be tried."""


@dataclass(frozen=True, slots=True)
class Search:
    axes: dict[str, str]
    first: str
    last: str
    probes: tuple[Probe, ...]


def searches(report: RunReport, matrix: Matrix) -> list[Search]:
    """Releases and nightlies are searched apart, so a row can have two."""
    lines = [[matrix.columns[place].label for place in line_of(matrix, nightly=one)] for one in (False, True)]
    found = (_search(row, line) for row in report.rows[:_MOST_SEARCHES] for line in lines)
    return [search for search in found if search]


def _search(row: RowReport, line: Sequence[str]) -> Search | None:
    places = {label: place for place, label in enumerate(line)}
    tried = {places[cell.version]: cell for cell in row.cells if cell.version in places}
    if len(tried) < 2:
        return None
    return Search(row.axes, line[min(tried)], line[max(tried)], tuple(_probes(tried))[-_MOST_PROBES:])


def _probes(tried: dict[int, Cell]) -> Iterator[Probe]:
    first, last = min(tried), max(tried)

    def percent(place: int) -> float:
        return round(100 * (place - first) / (last - first), 2)

    seen: dict[int, Cell] = {}
    # Cells are numbered in the order in which the plan asked for them.
    for place, cell in sorted(tried.items(), key=lambda pair: pair[1].id):
        if cell.verdict not in (Verdict.PENDING, Verdict.CANCELLED):
            seen[place] = cell
        steps = steps_along(seen)
        yield Probe(
            cell,
            percent(place),
            tuple((percent(step.before), percent(step.after)) for step in steps),
            sum(inside not in seen for step in steps for inside in range(step.before + 1, step.after)),
        )
