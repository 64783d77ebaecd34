"""The plan of `farm triage`: a bisect, then workarounds, then a reduction, within one time budget."""

from farm.judge.changes import steps_along
from farm.plan import confirmation
from farm.plan.bisect.plan import bisect_rows
from farm.plan.cell_queries import CellQueries, Decision
from farm.plan.speed import untimed
from farm.plan.triage.candidates import Case
from farm.plan.triage.reduction import ReductionSearch, has_begun
from farm.plan.triage.workarounds import WorkaroundSearch
from farm.records.builds import Line
from farm.records.matrix import Column, Matrix
from farm.records.reasons import Code
from farm.records.runs import BisectGoal
from farm.records.triage import TriageGoal
from farm.records.verdicts import Step, Verdict


def with_every_release(matrix: Matrix) -> Matrix:
    """A bisect keeps to the job's versions. The search for one that works may go beyond them."""
    own = {column.openvino.version: column for column in matrix.columns if column.openvino}
    if not _is_of_releases(matrix) or not own.keys() <= {build.version for build in matrix.releases}:
        return matrix
    others = {one.version: Column(label=one.label, openvino=one, listed=False) for one in matrix.releases}
    return matrix.replace(columns=tuple((others | own).values()))


def plan_triage(queries: CellQueries, goal: TriageGoal, *, late: bool) -> Decision:
    """Once it is `late`, what has begun is finished and confirmed, and nothing else begins."""
    # A report's error may be worded otherwise here. Until it shows, any failure is worth a search.
    seen = any(finding.matches_bug for row in queries.rows.values() for finding in row.values())
    steps, finished = bisect_rows(queries, BisectGoal(), searching=not late, only_the_bug=seen)
    origin = _newest_failure(queries)
    whole = finished and not (late and any(_has_gap(queries, row, steps[row]) for row in steps))
    # With a baseline, a change to the model or its settings would be judged against the same change.
    if origin and finished and not queries.matrix.baseline:
        whole &= _follow_up(queries, goal, *origin, late=late)
        steps[origin[0]] = _with_outer_steps(queries, origin[0], steps[origin[0]])
    if late and not whole:
        queries.remark(Code.OUT_OF_TIME)
    return queries.decide(steps)


def _follow_up(queries: CellQueries, goal: TriageGoal, row: int, column: int, *, late: bool) -> bool:
    """False if there was no time for some of it."""
    matrix, failure = queries.matrix, queries.rows[row][column]
    setup = matrix.rows[row].setup_at(matrix.columns[column])
    assert setup is not None
    setup = untimed(setup)
    if late and not has_begun(queries, setup):
        return False
    # Of a cell in the matrix, a plan does not see the inputs and the precision that it ran with.
    again = queries.probe(setup)
    if again.finding.verdict is Verdict.PENDING:
        return True
    seen = again.observation
    setup = setup.replace(input_set=seen.input_set(again.finding.made_up)) if seen else setup
    elsewhere = goal.elsewhere.get(setup.target.lane, ())
    case = Case(setup, failure.kind, seen.witness.precision if seen else None, targets=elsewhere)
    search = WorkaroundSearch(queries, row, column, failure, late=late)
    if search.run(case, releases=_is_of_releases(matrix)) and setup.traits.model_file:
        contrast = _nearest_good(queries, row, column)
        reduction = ReductionSearch(queries, row, setup, failure, contrast, late=late)
        return reduction.run() and not search.cut_short
    return not search.cut_short


def _newest_failure(queries: CellQueries) -> tuple[int, int] | None:
    """Among the job's own versions, so that the search beyond them does not move it."""
    listed = [place for place, column in enumerate(queries.matrix.columns) if column.listed]
    failing = [
        (finding.matches_bug is not False, column, -row)
        for row, findings in queries.rows.items()
        for column, finding in findings.items()
        if listed[0] <= column <= listed[-1] and finding.verdict.bad
        if not finding.relative
    ]
    return (-max(failing)[2], max(failing)[1]) if failing else None


def _nearest_good(queries: CellQueries, row: int, column: int) -> Column | None:
    """The fix if the row has one, or else the last good column before the failure."""
    good = [place for place, finding in queries.rows[row].items() if finding.verdict.good]
    nearest = min(good, key=lambda place: (place < column, abs(place - column)), default=None)
    return None if nearest is None else queries.matrix.columns[nearest]


def _with_outer_steps(queries: CellQueries, row: int, steps: list[Step]) -> list[Step]:
    if not _is_of_releases(queries.matrix):
        return steps
    listed = [place for place, column in enumerate(queries.matrix.columns) if column.listed]
    found = queries.rows[row]
    outer = [one for one in steps_along(found) if one.before < listed[0] or one.after > listed[-1]]
    # How an old release failed instead says nothing about this bug.
    outer = [one for one in outer if found[one.before].verdict.good or found[one.after].verdict.good]
    for step in outer:
        confirmation.confirm(queries, row, step)
    return sorted([*steps, *confirmation.to_report(queries, row, outer)], key=lambda step: step.before)


def _has_gap(queries: CellQueries, row: int, steps: list[Step]) -> bool:
    return any(one not in queries.rows[row] for step in steps for one in range(step.before, step.after))


def _is_of_releases(matrix: Matrix) -> bool:
    builds = [column.openvino for column in matrix.columns]
    return matrix.across == "openvino" and all(one and one.line is Line.RELEASES for one in builds)
