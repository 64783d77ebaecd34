"""The matrix laid out for drawing: cells aligned with columns, their symbols, and what can be folded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from string import ascii_uppercase

from farm.records.modes import Mode
from farm.records.report import Cell, Change, RowReport, RunReport
from farm.records.verdicts import ChangeType, Verdict
from farm.report.answer.phrases import Axes, row_label

VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)(?:\.dev\d{4}(\d\d)(\d\d))?")
"""Year, minor and patch; for a nightly, month and day too."""

_SHORTEST_FOLD = 3


@dataclass(frozen=True, slots=True)
class Look:
    """How a verdict or a change is shown. The symbol alone tells it from the others."""

    name: str
    symbol: str
    meaning: str
    style: str = "dim"
    """In a terminal."""


VERDICT_LOOKS = {
    Verdict.PASS: Look("pass", "✓", "pass", "green"),
    Verdict.COMPILES: Look("compiles", "○", "compiles, not run", "cyan"),
    Verdict.FAIL: Look("fail", "✗", "fail", "red"),
    Verdict.FLAKY: Look("flaky", "~", "flaky", "yellow"),
    Verdict.UNTESTABLE: Look("untestable", "·", "untestable"),
    Verdict.ERROR: Look("error", "!", "lab error", "bold magenta"),
    Verdict.PENDING: Look("pending", "…", "pending"),
    Verdict.CANCELLED: Look("cancelled", "–", "cancelled"),
}
OTHER = Look("other", "?", "fails, but not with the job's bug", "yellow")
DISPUTED = Look("disputed", "≠", "differs from a disputed reference", "yellow")
PRINTS_OTHERWISE = Look("disputed", "≠", "prints something else", "yellow")
CHANGE_LOOKS = {
    ChangeType.REGRESSED: Look("regressed", "▼", "regressed", "bold red"),
    ChangeType.FIXED: Look("fixed", "▲", "fixed", "bold green"),
    ChangeType.CHANGED: Look("changed", "◆", "changed", "bold yellow"),
    ChangeType.GAINED: Look("gained", "△", "gained", "bold green"),
    ChangeType.LOST: Look("lost", "▽", "lost", "bold red"),
}


def look_of(cell: Cell) -> Look:
    if cell.verdict is Verdict.FAIL and cell.matches_bug is False:
        return OTHER
    if cell.only_prints_otherwise:
        return PRINTS_OTHERWISE
    return DISPUTED if cell.verdict is Verdict.FAIL and cell.disputed else VERDICT_LOOKS[cell.verdict]


@dataclass(frozen=True, slots=True)
class Slot:
    cell: Cell
    look: Look
    change: Change | None
    """The one that ends at this cell."""

    @property
    def mark(self) -> Look | None:
        return CHANGE_LOOKS[self.change.type] if self.change else None


@dataclass(frozen=True, slots=True)
class GridRow:
    axes: Axes
    mode: Mode
    slots: tuple[Slot | None, ...]
    """One per column; None where the row has no cell."""

    @property
    def device(self) -> str:
        return self.axes.get("device", "")

    @property
    def rest(self) -> str:
        return row_label({name: value for name, value in self.axes.items() if name != "device"})


@dataclass(frozen=True, slots=True)
class Heading:
    label: str
    top: str
    bottom: str
    """A version in two short lines. Any other label has no top."""
    folded: bool
    """Nothing changes on either side of this column, in any row."""
    fold: int
    """On the first column of a fold, how many it holds; otherwise 0."""


@dataclass(frozen=True, slots=True)
class Failure:
    """The cells that share a signature."""

    letter: str
    rows: list[tuple[Axes, list[Cell]]]

    @property
    def example(self) -> Cell:
        return self.rows[0][1][-1]

    @property
    def size(self) -> int:
        return sum(len(cells) for _, cells in self.rows)


@dataclass(frozen=True, slots=True)
class Grid:
    across: str
    headings: tuple[Heading, ...]
    lines: tuple[GridRow, ...]
    legend: tuple[Look, ...]
    """Only the looks that occur."""
    failures: dict[str | None, Failure]
    """By signature."""


def lay_out(report: RunReport) -> Grid:
    lines = tuple(_line(row, report.columns) for row in report.rows)
    used = {look for line in lines for slot in line.slots if slot for look in (slot.look, slot.mark)}
    looks = (*VERDICT_LOOKS.values(), OTHER, DISPUTED, PRINTS_OTHERWISE, *CHANGE_LOOKS.values())
    legend = tuple(look for look in looks if look in used)
    return Grid(report.across, _headings(report.columns, lines), lines, legend, _failures(report))


def _line(row: RowReport, columns: Sequence[str]) -> GridRow:
    changes = {change.after_cell: change for change in row.changes}
    slots = {cell.version: Slot(cell, look_of(cell), changes.get(cell.id)) for cell in row.cells}
    return GridRow(
        row.axes, row.cells[0].mode if row.cells else Mode.PHYSICAL, tuple(map(slots.get, columns))
    )


def _headings(columns: Sequence[str], lines: Sequence[GridRow]) -> tuple[Heading, ...]:
    def appearance(place: int) -> list[object]:
        slots = (line.slots[place] for line in lines)
        return [slot and (slot.look, slot.cell.signature, slot.cell.lacks) for slot in slots]

    headings = []
    for _, alike in groupby(range(len(columns)), appearance):
        places = list(alike)
        inside = len(places) - 2 if len(places) - 2 >= _SHORTEST_FOLD else 0
        for offset, place in enumerate(places):
            label = columns[place]
            headings.append(
                Heading(label, *split_label(label), 0 < offset <= inside, inside if offset == 1 else 0)
            )
    return tuple(headings)


def split_label(label: str) -> tuple[str, str]:
    if not (match := VERSION.fullmatch(label)):
        return "", label
    year, minor, patch, month, day = match.groups()
    return (f"{year}.{minor}", f"{month}-{day}") if day else (year, f"{minor}.{patch}")


def _failures(report: RunReport) -> dict[str | None, Failure]:
    failures: dict[str | None, Failure] = {}
    for row in report.rows:
        for cell in row.cells:
            if not cell.verdict.bad:
                continue
            number = len(failures)
            letter = ascii_uppercase[number] if number < len(ascii_uppercase) else str(number + 1)
            rows = failures.setdefault(cell.signature, Failure(letter, [])).rows
            if not rows or rows[-1][0] is not row.axes:
                rows.append((row.axes, []))
            rows[-1][1].append(cell)
    return failures
