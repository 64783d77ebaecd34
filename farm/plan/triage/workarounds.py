"""The plan of `farm workarounds`: one change at a time, and only what every attempt confirms."""

from collections.abc import Sequence
from dataclasses import replace

from farm.judge.changes import CONFIRMATIONS, steps_along
from farm.plan.attribution import name_suspects
from farm.plan.cell_queries import CellQueries, Decision
from farm.plan.triage.candidates import Candidate, Case, candidates_for
from farm.plan.triage.origins import attempts_needed, cutting, failure_again
from farm.plan.triage.releases import next_release
from farm.records.graph import Input
from farm.records.hosts import Target
from farm.records.matrix import Column, Matrix, Row
from farm.records.reasons import Code
from farm.records.setup import Setup
from farm.records.triage import Tried, Workaround, WorkaroundsGoal
from farm.records.verdicts import Finding, Verdict, error, pending


def matrix_around(old: Matrix, row: Row, label: str, targets: Sequence[Target]) -> tuple[Matrix, int]:
    """Takes a row that holds one cell's whole setup. Gives it every release, and says which is its own."""
    build = row.setup.environment.openvino
    own = Column(
        label=label if old.across == "openvino" else build.label if build else "none", openvino=build
    )
    columns = [own]
    if build:
        others = [one for one in old.releases if one != build and one.label != own.label]
        columns += [Column(label=one.label, openvino=one) for one in others]
        columns.sort(key=lambda column: (column.openvino or build).position)
    elsewhere = [
        Row(axes={"device": target.device}, setup=row.setup.replace(target=target)) for target in targets
    ]
    return old.replace(across="openvino", columns=tuple(columns), rows=(row, *elsewhere)), columns.index(own)


def plan_workarounds(queries: CellQueries, goal: WorkaroundsGoal) -> Decision:
    failure = failure_again(queries, goal.origin, goal.column, CONFIRMATIONS)
    if failure is None:
        return queries.decide()
    for column in goal.known:
        queries.cell(0, column)
    row, *elsewhere = queries.matrix.rows
    case = Case(row.setup, failure.kind, goal.precision, targets=tuple(one.setup.target for one in elsewhere))
    WorkaroundSearch(queries, 0, goal.column, failure).run(case)
    # No side runs with the other's packages: that could take away the failure that the search is about.
    for step in steps_along(queries.rows[0]):
        queries.cell(0, step.before, CONFIRMATIONS)
        queries.cell(0, step.after, CONFIRMATIONS)
        name_suspects(queries, 0, step)
    return queries.decide()


class WorkaroundSearch:
    """For the failure of one cell. When it is `late`, it tries no further release."""

    def __init__(
        self, queries: CellQueries, row: int, column: int, failure: Finding, *, late: bool = False
    ) -> None:
        self._queries, self._row, self._column = queries, row, column
        self._failure, self._late = failure, late
        self._attempts = max(attempts_needed(failure.verdict is Verdict.FLAKY), queries.matrix.repeat)
        self.cut_short = False

    def run(self, case: Case, *, releases: bool = True) -> bool:
        """Adds what it finds to the summary. True once no answer is awaited."""
        queries, column, attempts = self._queries, self._column, self._attempts
        inputs, unknown = _inputs(queries, case.setup)
        tried = [
            _try(queries, one, attempts) for one in candidates_for(replace(case, inputs=inputs))
        ] + unknown
        if releases:
            tried += self._nearest("an upgrade", range(column + 1, len(queries.matrix.columns)))
            tried += self._nearest("a downgrade", range(column - 1, -1, -1))
        where = {"version": queries.matrix.columns[column].label, "device": case.setup.target.device}
        found = tuple(
            Workaround(**dict(one), **where, attempts=attempts) for one in tried if one.verdict.good
        )
        rejected = tuple(one for one in tried if not one.verdict.good)
        queries.summary = queries.summary.replace(workarounds=found, tried=rejected)
        return not any(one.verdict is Verdict.PENDING for one in tried)

    def _nearest(self, move: str, outward: Sequence[int]) -> list[Tried]:
        queries, row = self._queries, self._row
        while True:
            seen = {column: self._finding(column) for column in outward if column in queries.rows[row]}
            if any(finding.verdict is Verdict.PENDING for finding in seen.values()):
                return [Tried(change=move, verdict=Verdict.PENDING)]
            if (column := next_release(outward, seen, self._failure)) is None or self._late:
                self.cut_short |= column is not None
                break
            queries.cell(row, column)
        if (good := next((one for one in outward if one in seen and seen[one].verdict.good), None)) is None:
            return []
        queries.cell(row, good, self._attempts)
        if not queries.settled(row, good):
            return [Tried(change=move, verdict=Verdict.PENDING)]
        version = queries.matrix.columns[good].label
        cell = queries.evidence(row, good).cell
        return [_tried(f"{move} to {version}", f"pip install openvino=={version}", seen[good], cell)]

    def _finding(self, column: int) -> Finding:
        queries, row = self._queries, self._row
        if not queries.settled(row, column):
            return pending()
        return _strictly(queries.rows[row][column], queries.evidence(row, column).findings)


def _inputs(queries: CellQueries, setup: Setup) -> tuple[tuple[Input, ...], list[Tried]]:
    """A model's inputs, or else why a static shape cannot be tried."""
    if not setup.traits.model_file:
        return (), []
    answer = queries.probe(cutting(setup, queries.matrix.cpu))
    if answer.observation and answer.observation.graph:
        return answer.observation.graph.inputs, []
    finding = answer.finding
    return (), [] if finding.verdict.tested else [_tried("a static shape", None, finding, answer.cell)]


def _try(queries: CellQueries, candidate: Candidate, attempts: int) -> Tried:
    answer = queries.probe(candidate.setup)
    if answer.finding.verdict.good:
        answer = queries.probe(candidate.setup, attempts)
    finding = _strictly(answer.finding, answer.findings)
    return _tried(candidate.change, candidate.code, finding, answer.cell)


def _strictly(finding: Finding, attempts: Sequence[Finding]) -> Finding:
    """An attempt that tested nothing confirms nothing."""
    missed = next((one for one in attempts if not one.verdict.good), None)
    if missed and finding.verdict.good:
        return error(Code.REPEAT_ERROR, cause=missed.why)
    return finding


def _tried(change: str, code: str | None, finding: Finding, cell: int | None) -> Tried:
    return Tried(
        change=change,
        code=code,
        verdict=finding.verdict,
        signature=finding.signature,
        message=finding.message,
        why=finding.why,
        cell=cell,
    )
