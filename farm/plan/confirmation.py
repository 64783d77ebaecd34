"""Repeats the cells on both sides of a change, until it is clear that chance did not make it."""

from collections.abc import Iterable
from enum import Enum, auto
from itertools import takewhile

from farm.judge import chance
from farm.judge.changes import CONFIRMATIONS, change_between, same_failure
from farm.plan.attribution import attribute, name_suspects
from farm.plan.cell_queries import CellQueries
from farm.records.reasons import Code
from farm.records.verdicts import Finding, Step, Verdict

MOST_REPEATS = 60


class _Status(Enum):
    REAL = auto()
    OPEN = auto()
    CHANCE = auto()
    """Repeats did not rule chance out, and no more will be made."""


def confirm(queries: CellQueries, row: int, step: Step) -> bool:
    """True once there is nothing more to learn. A cell that turns flaky moves the change or ends it."""
    sides = (step.before, step.after)
    for column in sides:
        queries.cell(row, column, CONFIRMATIONS)
    if not all(queries.settled(row, column) for column in sides):
        return False
    repeats = _Repeats(queries, row, step)
    if not repeats.apply:
        return True
    match repeats.status():
        case _Status.REAL:
            return attribute(queries, row, *sides)
        case _Status.OPEN:
            repeats.ask_for_more()
            return False
        case _Status.CHANCE:
            return True


def may_be_chance(queries: CellQueries, row: int, step: Step) -> bool:
    """Whether farm has given up on confirming it."""
    repeats = _Repeats(queries, row, step)
    return repeats.apply and repeats.status() is _Status.CHANCE


def to_report(queries: CellQueries, row: int, steps: Iterable[Step]) -> list[Step]:
    """While repeats are to come, a change shows only if neither side has contradicted itself."""
    shown = []
    for step in steps:
        repeats = _Repeats(queries, row, step)
        status = repeats.status() if repeats.apply else _Status.REAL
        if status is _Status.CHANCE:
            repeats.explain()
        elif status is _Status.REAL or repeats.steady:
            shown.append(step)
            name_suspects(queries, row, step)
    return shown


class _Repeats:
    """The attempts on both sides of a change. Cells further out count too, up to the next change."""

    def __init__(self, queries: CellQueries, row: int, step: Step) -> None:
        self._queries, self._row = queries, row
        self._cells = cells = queries.rows[row]
        self._sides = before, after = step.before, step.after
        # The side with a failure that the other side has never shown, if there is one.
        self._failing, self._other = after, before
        if not cells[after].verdict.bad or any(self._failures([before])):
            self._failing, self._other = before, after
        self.apply = (
            cells[self._other].verdict.tested
            and cells[self._failing].verdict.bad
            and any(self._failures([self._failing]))
        )
        """False for what a build gains or loses, and for timings, which have statistics of their own."""
        self.steady = all(chance.is_steady(self._attempts([side])) for side in self._sides)
        self._most = MOST_REPEATS if cells[self._other].verdict.good else chance.MOST_ATTEMPTS

    def status(self) -> _Status:
        if any(others := self._failures([self._other])):
            return _Status.CHANCE
        if self._is_plain() or (self._is_significant() and len(others) >= self._passes_needed()):
            return _Status.REAL
        ended = [len(self._queries.evidence(self._row, side).findings) for side in self._sides]
        tested = [len(self._attempts([side])) for side in self._sides]
        mostly_untested = any(2 * some < all for some, all in zip(tested, ended, strict=True))
        if min(ended) < self._most and not mostly_untested:
            return _Status.OPEN
        return _Status.REAL if self.steady else _Status.CHANCE

    def ask_for_more(self) -> None:
        queries, row = self._queries, self._row
        if self._is_significant():
            ended = len(queries.evidence(row, self._other).findings)
            queries.cell(row, self._other, max(self._passes_needed(), ended + 1))
            if ended < self._most:
                return
        least = min(len(queries.evidence(row, side).findings) for side in self._sides)
        # A failure that is rare beside the change may be frequent further out.
        frequent = [c for c in self._stretch(self._failing) if self._cells[c].verdict is Verdict.FAIL]
        for column in (*self._sides, *frequent[:1]):
            queries.cell(row, column, min(least + 1 if self.steady else 2 * least, self._most))

    def explain(self) -> None:
        column = self._queries.matrix.columns[self._other].label
        self._queries.remark_on((self._row, self._failing), Code.MAY_BE_CHANCE, column=column)

    def _is_plain(self) -> bool:
        """Nothing in the run has varied, and this failure is not of a sort that tends to."""
        queries, row = self._queries, self._row
        return queries.is_steady and not any(
            chance.may_be_random(
                queries.matrix.rows[row].setup, self._cells[side], queries.evidence(row, side).observation
            )
            for side in self._sides
            if self._cells[side].verdict.bad
        )

    def _is_significant(self) -> bool:
        without, within = (self._failures(self._stretch(side)) for side in (self._other, self._failing))
        # Once other cells of the run have varied, these two may well be steady by luck.
        lucky = self.steady and not self._queries.is_steady
        return chance.by_chance(without, within) <= (chance.SIGNIFICANT / 10 if lucky else chance.SIGNIFICANT)

    def _passes_needed(self) -> int:
        """Cells further out show that there is a change. Only this one shows that it lies here."""
        nearby = [column for side in self._sides for column in self._stretch(side)]
        failed = self._failures(column for column in nearby if len(set(self._failures([column]))) > 1)
        if not failed:
            return CONFIRMATIONS
        # Half as many again as for one build, because every cell of a row has its chance of a lucky streak.
        return chance.attempts_to_trust(sum(failed) / len(failed), final=True) * 3 // 2

    def _failures(self, columns: Iterable[int]) -> list[bool]:
        """For each attempt, whether it had the failure that makes the change. Beside a pass, any will do."""
        failure, any_will_do = self._cells[self._failing], self._cells[self._other].verdict.good
        return [
            one.verdict.bad and (any_will_do or same_failure(one, failure)) for one in self._attempts(columns)
        ]

    def _stretch(self, side: int) -> list[int]:
        """The side's column, then those beyond it that have the same result."""
        cells, backwards = self._cells, side == self._sides[0]
        beyond = [c for c in sorted(cells, reverse=backwards) if (c <= side if backwards else c >= side)]
        tested = [column for column in beyond if cells[column].verdict.tested]
        return list(takewhile(lambda column: not change_between(cells[side], cells[column]), tested))

    def _attempts(self, columns: Iterable[int]) -> list[Finding]:
        evidence = (self._queries.evidence(self._row, column) for column in columns)
        return [one for cell in evidence for one in cell.findings if one.verdict.tested]
