"""A cell's numbers as the columns of a table: its outputs, its times and its memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from farm.judge.speed import duration, mebibytes
from farm.records.report import Cell, RunReport
from farm.records.timing import Ratio
from farm.records.verdicts import Finding
from farm.report.answer.phrases import Axes, column_name, row_label

_TITLES = ("outputs", "latency", "compile time", "peak memory")
_SPEAK_FOR_THEMSELVES = ("device", "variant", "model", "inputs", "precision", "shape", "test")


class Figure(NamedTuple):
    value: str
    aside: str = ""
    """Its limit, or its ratio with the 95% interval."""
    trend: str = ""
    """`worse` or `better`, if the difference is beyond doubt."""

    def __str__(self) -> str:
        return f"{self.value}, {self.aside}" if self.aside else self.value


class FigureRow(NamedTuple):
    label: str
    cell: int
    figures: dict[str, Figure]


class FigureTable(NamedTuple):
    corner: str
    titles: list[str]
    rows: list[FigureRow]


def figures_of(cell: Finding) -> dict[str, Figure]:
    """By title. What was not measured is left out."""
    speed, memory = cell.speed, None
    if weighed := cell.memory:
        sizes = _from_to(mebibytes(weighed.baseline_bytes), mebibytes(weighed.bytes))
        memory = Figure(sizes, f"×{weighed.ratio:.2f}", _trend(weighed.ratio, weighed.differs))
    times = (_time(speed.latency), _time(speed.compile)) if speed else (None, None)
    found = (_outputs(cell), *times, memory)
    return {title: figure for title, figure in zip(_TITLES, found, strict=True) if figure}


def titles_of(rows: Iterable[Iterable[str]]) -> list[str]:
    used = {title for figures in rows for title in figures}
    return [title for title in _TITLES if title in used]


def tell_figures(cell: Cell) -> list[str]:
    return [f"{title}: {figure}" for title, figure in figures_of(cell).items()]


def figure_table(report: RunReport) -> FigureTable | None:
    """Has each cell that was measured against another. A row with none has its last pass, for the error."""
    cells = list(_shown_cells(report))
    columns = [_columns(cell, report.across) for _, cell in cells]
    alike = len(set(columns)) == 1
    rows = [
        FigureRow(short_label(axes) if alike else f"{short_label(axes)}  {own}", cell.id, figures_of(cell))
        for (axes, cell), own in zip(cells, columns, strict=True)
    ]
    return FigureTable(columns[0] * alike, titles_of(row.figures for row in rows), rows) if rows else None


def short_label(axes: Axes) -> str:
    """`cpu  int8.onnx  1,128  nncf 2.11.0`."""
    return "  ".join(
        one if name in _SPEAK_FOR_THEMSELVES else row_label({name: one}) for name, one in axes.items()
    )


def _shown_cells(report: RunReport) -> Iterator[tuple[Axes, Cell]]:
    for row in report.rows:
        passes = [one for one in row.cells if one.verdict.good and one.version != report.baseline]
        measured = [one for one in row.cells if measured_against(one)]
        yield from ((row.axes, one) for one in measured or [one for one in passes if _outputs(one)][-1:])


def measured_against(cell: Finding) -> str | None:
    measured = cell.difference or cell.speed or cell.memory
    return measured.against if measured else None


def _columns(cell: Cell, across: str) -> str:
    return " → ".join(column_name(across, label) for label in (measured_against(cell), cell.version) if label)


def _outputs(cell: Finding) -> Figure | None:
    if (difference := cell.difference) and (difference.identical or difference.error is None):
        return Figure("identical" if difference.identical else "not identical")
    shown = difference or cell
    if shown.error is None or shown.limit is None:
        return None
    return Figure(f"{'differ by' if difference else 'error'} {shown.error:.2g}", f"limit {shown.limit:.3g}")


def _time(times: Ratio) -> Figure:
    digits = ".2g" if times.ratio < 0.1 else ".2f" if times.ratio < 10 else ".0f"
    return Figure(
        _from_to(duration(times.baseline_seconds), duration(times.seconds)),
        f"×{times.ratio:{digits}} ({times.low:{digits}}–{times.high:{digits}})",
        _trend(times.ratio, times.differs),
    )


def _from_to(before: str, after: str) -> str:
    """A unit that both have is written once."""
    return f"{before.removesuffix(' ' + after.split()[-1])} → {after}"


def _trend(ratio: float, differs: bool | None) -> str:
    return "" if not differs else "worse" if ratio > 1 else "better"
