"""What a benchmark measured, beside its targets."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from farm.cli.output import print_table

_HOLDS = {"under": operator.lt, "at most": operator.le, "at least": operator.ge}


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = ""
    target: tuple[Literal["under", "at most", "at least"], float] | None = None

    @property
    def missed(self) -> bool:
        return self.target is not None and not _HOLDS[self.target[0]](self.value, self.target[1])


def print_figures(figures: Iterable[Figure]) -> None:
    print_table(("what", "measured", "target", ""), map(_row, figures))


def peak_megabytes(pid: int) -> float:
    """The most that a process has had resident, as the kernel counted it. 0 once it has ended."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM:"))


def _row(one: Figure) -> tuple[str, str, str, str]:
    measured = f"{one.value:,.{0 if one.value >= 100 or isinstance(one.value, int) else 1}f} {one.unit}"
    if one.target is None:
        return one.what, measured, "", ""
    return one.what, measured, f"{one.target[0]} {one.target[1]:g}", "MISSED" if one.missed else "met"
