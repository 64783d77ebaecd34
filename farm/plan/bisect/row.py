"""Runs the search on one row: asks for the probes, and repeats them until they can be trusted."""

from collections.abc import Iterable

from farm.judge.chance import attempts_to_trust, failure_rate
from farm.judge.changes import CONFIRMATIONS, steps_along
from farm.plan import confirmation
from farm.plan.bisect.search import Line, about_the_bug, likely_probes, next_probes
from farm.plan.cell_queries import CellQueries
from farm.records.verdicts import Finding, Step, Verdict, pending


class RowSearch:
    def __init__(self, queries: CellQueries, row: int, *, width: int = 1, only_the_bug: bool = True) -> None:
        self._queries = queries
        self._row = row
        self._width = width
        self._only_the_bug = only_the_bug
        self._unproven: dict[Step, None] = {}

    def narrow(self, line: Line, also: Iterable[int] = ()) -> bool:
        """Searches the line from its ends and from `also`. True once there is nothing more to learn."""
        self._ask([*line[:1], *also, *line[-1:]])
        # Some cells are answered without running, such as a driver that the device lacks.
        while probes := next_probes(line, self._trusted(line), self._width):
            self._ask(probes)
        confirmed = [self.confirm(step) for step in steps_along(self._trusted(line))]
        self._look_ahead(line)
        waiting = any(finding.verdict is Verdict.PENDING for finding in self._trusted(line).values())
        return all(confirmed) and not waiting

    def confirm(self, step: Step) -> bool:
        """True once there is nothing more to learn about the change."""
        self.repeat(step.before)
        self.repeat(step.after)
        return confirmation.confirm(self._queries, self._row, step)

    def repeat(self, column: int) -> None:
        good = self._queries.cell(self._row, column).verdict.good
        attempts = attempts_to_trust(self._failure_rate(), final=True) if good else CONFIRMATIONS
        self._queries.cell(self._row, column, attempts)

    def findings(self, line: Line) -> dict[int, Finding]:
        """Of the line's builds that were asked about, whether or not repeats are still to come."""
        row = self._queries.rows[self._row]
        found = {column: row[column] for column in line if column in row}
        return about_the_bug(found) if self._only_the_bug else found

    def steps(self, line: Line) -> list[Step]:
        """Without those that repeats could not tell from chance."""
        steps = steps_along(self.findings(line))
        self._unproven |= {
            one: None for one in steps if confirmation.may_be_chance(self._queries, self._row, one)
        }
        return [step for step in steps if step not in self._unproven]

    @property
    def inconclusive(self) -> bool:
        return bool(self._unproven)

    def to_report(self, steps: Iterable[Step]) -> list[Step]:
        return confirmation.to_report(self._queries, self._row, [*steps, *self._unproven])

    def _ask(self, columns: Iterable[int]) -> None:
        for column in columns:
            self._queries.cell(self._row, column)

    def _trusted(self, line: Line) -> dict[int, Finding]:
        attempts = attempts_to_trust(self._failure_rate(), final=False)
        trusted = {}
        for column, finding in self.findings(line).items():
            if finding.verdict.good:
                self._queries.cell(self._row, column, attempts)
            trusted[column] = finding if self._queries.settled(self._row, column) else pending()
        return trusted

    def _failure_rate(self) -> float | None:
        found = self.findings(list(self._queries.rows[self._row]))
        flaky = [column for column, finding in found.items() if finding.verdict is Verdict.FLAKY]
        return failure_rate([one for c in flaky for one in self._queries.evidence(self._row, c).findings])

    def _look_ahead(self, line: Line) -> None:
        matrix, upcoming = self._queries.matrix, self._queries.upcoming
        for column in likely_probes(line, self.findings(line), self._width):
            setup = matrix.rows[self._row].setup_at(matrix.columns[column])
            if setup and setup.environment not in upcoming:
                upcoming.append(setup.environment)
