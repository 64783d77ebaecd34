"""The one table of a comparison, and the sentences around it, for any format to draw."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from farm.records.comparison import ComparedRow, Comparison
from farm.records.report import Cell
from farm.records.verdicts import Verdict
from farm.report.comparison.outcomes import Group
from farm.report.figures import Figure, figures_of, short_label
from farm.report.grid import VERDICT_LOOKS, Look, look_of
from farm.report.text import counted, one_line
from farm.report.wrong_values import tell_values

_MOST_PLAIN_ROWS = 3
"""A job's rows that only pass share one line if they are more than this."""


class Line(NamedTuple):
    group: Group
    row: ComparedRow
    job: str
    """Its name, or its path if the name does not tell it from the others."""
    label: str
    figures: dict[str, Figure]

    @property
    def looks(self) -> tuple[Look, Look]:
        return _look(self.row.before), _look(self.row.after)

    @property
    def causes(self) -> list[str]:
        values = tell_values(self.row.after) if self.row.after else ""
        return [one_line(text) for text in (self.row.message, values) if text]


def lines_of(comparison: Comparison) -> list[Line]:
    names = job_titles(comparison)
    lines: list[Line] = []
    for group in Group:
        own = [
            Line(
                group, row, names[row.path], short_label(row.axes), figures_of(row.after) if row.after else {}
            )
            for row in getattr(comparison, group)
        ]
        for of_a_job in [list(some) for _, some in groupby(own, lambda line: line.row.path)]:
            lines += _folded(of_a_job) if group is Group.UNCHANGED else of_a_job
    return lines


def job_titles(comparison: Comparison) -> dict[str, str]:
    """By path. Most files are called `job.yaml` or `repro.py`, which makes a name that says nothing."""
    names = {row.path: row.job for row in comparison.rows}
    uses = Counter(names.values())
    stems = Counter(path.rpartition("/")[2] for path in names)

    def is_vague(path: str, name: str) -> bool:
        file = path.rpartition("/")[2]
        stem = file.rpartition(".")[0]
        return uses[name] > 1 or (stems[file] > 1 and stem in (name, name.rpartition("-")[0]))

    return {path: path if is_vague(path, name) else name for path, name in names.items()}


def headline(comparison: Comparison) -> str:
    """`1 break, 2 fixed, 7 unchanged (1 still failing)`."""
    failing = sum(1 for row in comparison.unchanged if row.after and row.after.verdict.bad)
    counts = {
        "not tested": comparison.not_tested,
        "fixed": comparison.fixed,
        "unchanged": comparison.unchanged,
    }
    parts = [counted(len(comparison.breaks), "break")]
    parts += [f"{len(rows):,} {words}" for words, rows in counts.items() if rows]
    return ", ".join(parts) + (f" ({failing:,} still failing)" if failing else "")


def notes(comparison: Comparison) -> Iterator[str]:
    cells = [row.after for row in comparison.rows if row.after]
    if any(cell.made_up and cell.verdict.good for cell in cells):
        yield "Made-up inputs were used, and can miss a bug. Give `inputs` to use your own."
    if any(one and not one.judged for cell in cells for one in (cell.speed, cell.memory)):
        yield "Time and memory are only shown. `check: [outputs, speed, memory]` judges them."
    if any(cell.verdict is Verdict.COMPILES for cell in cells):
        yield "Where a row only compiles, nothing ran and no output was checked."


def _folded(lines: list[Line]) -> list[Line]:
    plain = [one for one in lines if one.row.outcome == "passes" and not (one.figures or one.causes)]
    if len(plain) <= _MOST_PLAIN_ROWS:
        return lines
    folded = set(map(id, plain))
    return [
        *(one for one in lines if id(one) not in folded),
        plain[0]._replace(label=counted(len(plain), "row")),
    ]


def _look(cell: Cell | None) -> Look:
    return look_of(cell) if cell else VERDICT_LOOKS[Verdict.CANCELLED]
