"""What a comment gives its reader to see the bug without farm: commands, and a script that fails."""

import math
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from farm.records.files import File
from farm.records.observation import Observation
from farm.records.report import Cell, CellDetail, RunReport
from farm.records.setup import REFERENCE, CommandRepro, ScriptRepro, Setup
from farm.records.triage import Folder
from farm.records.verdicts import Kind
from farm.report.answer.statements import Statement
from farm.report.recipe import Recipe, recipe_for
from farm.report.text import one_line

LONGEST_SCRIPT = 24_000
_OLD_IMPORT = """\
import importlib.util, sys, openvino  # added by farm: new releases have no openvino.runtime
if not importlib.util.find_spec("openvino.runtime"):
    openvino.runtime = sys.modules["openvino.runtime"] = openvino

"""
_PRINTED = (Kind.EXCEPTION, Kind.LOG, Kind.METRIC)
_SHORTEST_CLUE = 8


@dataclass(frozen=True, slots=True)
class Sources:
    """Where the comment gets the texts that a run does not hold."""

    read: Callable[[File], str | None] = lambda file: None
    reduced: Folder | None = None


@dataclass(frozen=True, slots=True)
class Reproduction:
    detail: CellDetail
    shell: list[str]
    script: str = ""
    by_farm: bool = True
    """False if the script is the job's own."""
    files: Sequence[str] = ()
    """Those that the reader needs beside it."""
    works: Cell | None = None
    """The nearest cell in which the same script passes."""


def reproduction_of(
    report: RunReport, told: Sequence[Statement], details: Mapping[int, CellDetail], sources: Sources
) -> Reproduction | None:
    """With the reduced model if there is one, and otherwise with the cell that shows the bug best."""
    cited = {statement.cell for statement in told if statement.topic.leading}
    placed = [(row, c) for row in report.rows for c in row.cells if c.id in details and c.verdict.tested]
    if not placed:
        return None
    row, cell = max(
        reversed(placed),
        key=lambda pair: (pair[1].verdict.bad, pair[1].matches_bug is not False, pair[1].id in cited),
    )
    place = row.cells.index(cell)
    others = [*row.cells[place + 1 :], *reversed(row.cells[:place])] if cell.verdict.bad else []
    works = next((one for one in others if one.verdict.good), None)
    if report.reduction and sources.reduced and (small := details.get(report.reduction.cell)) and small.setup:
        contrast = (c for one in report.rows for c in one.cells if c.version == report.reduction.works_in)
        shell = [*_recipe(small, small.setup).shell[:-1], "python repro.py"]
        script = sources.reduced.texts["repro.py"].rstrip()
        return Reproduction(small, shell, script, True, list(sources.reduced.files), next(contrast, None))
    detail = details[cell.id]
    if (setup := detail.setup) is None:
        return None
    recipe = _recipe(detail, setup)
    if recipe.python:
        program = "\n".join(["# reproduce.py", *_asserting(recipe.python, detail)])
        files = [posixpath.relpath(one, setup.folder or ".") for one in setup.files if one != REFERENCE]
        return Reproduction(detail, recipe.shell, program, True, files, works)
    shell = (
        _failing(recipe.shell, detail)
        if isinstance(setup.repro, ScriptRepro | CommandRepro)
        else recipe.shell
    )
    name = setup.repro.script if isinstance(setup.repro, ScriptRepro) else None
    file = setup.files.get(name or "")
    script = (sources.read(file) if file and file.size <= LONGEST_SCRIPT else None) or ""
    if script and any(one and one.help for one in (cell, works)):
        futures = re.match(r"(?s).*^from __future__ import [^\n]*\n", script, re.MULTILINE)
        start = futures.end() if futures else 0
        script = script[:start] + _OLD_IMPORT + script[start:]
    files = [posixpath.relpath(one, setup.folder or ".") for one in setup.files if one != name or not script]
    heading = f"# {one_line(posixpath.basename(name))}\n" if name and script else ""
    return Reproduction(detail, shell, heading + script.removeprefix("\ufeff").rstrip(), False, files, works)


def observed(detail: CellDetail) -> Observation:
    """Empty if no attempt has ended."""
    return (detail.telling and detail.telling.observation) or Observation()


def _recipe(detail: CellDetail, setup: Setup) -> Recipe:
    telling = detail.telling
    seen, finding = (telling.observation, telling.finding) if telling else (None, None)
    return recipe_for(setup, seen, finding.made_up if finding else None)


def _asserting(program: list[str], detail: CellDetail) -> list[str]:
    """A model's program ends by printing its outputs. This makes it fail on the worst value that farm saw."""
    seen, worst = observed(detail), detail.cell.wrong_values
    outputs = [one for own in (seen.outputs, *seen.further_outputs) for one in enumerate(own)]
    place = next((place for place, output in outputs if output.worst == worst), None)
    if not (worst and program[-1].startswith("print(list(compiled(inputs)")) or place is None:
        return program
    try:
        got, expected = float(worst[0].got), float(worst[0].expected or 0)
    except ValueError:
        return program
    if not math.isfinite(expected):
        return program
    check = (
        f"abs(got - {expected!r}) <= {abs(got - expected) / 2:.3g}"
        if math.isfinite(got)
        else "np.isfinite(got)"
    )
    told = f", expected {expected!r}" if worst[0].expected else ""
    value = f"got = float(compiled(inputs)[{place}][{worst[0].index!r}])"
    return [*program[:-1], value, f'assert {check}, f"got {{got}}{told}"']


def _failing(shell: list[str], detail: CellDetail) -> list[str]:
    """A repro that prints its error and exits with 0 gets a last line that looks for that error."""
    seen = detail.telling.observation if detail.telling else None
    if not (seen and seen.exit_code == 0 and detail.cell.kind in _PRINTED):
        return shell
    pieces = re.split(r"…|\S*/\S*|0x\w+|\s{2,}|^\w+(?:Error|Exception): ", detail.cell.message or "")
    clue = max((piece.strip() for piece in pieces), key=len)[:120]
    if len(clue) < _SHORTEST_CLUE:
        return shell
    return [*shell[:-1], f"{shell[-1]} > log.txt 2>&1 && ! grep -F -- {shlex.quote(clue)} log.txt"]
