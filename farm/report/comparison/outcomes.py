"""Sorts the rows of several runs into breaks, fixes and the rest, and gives the exit code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from farm.judge.changes import same_failure
from farm.judge.speed import is_cheaper
from farm.records.comparison import ComparedRow, Comparison
from farm.records.reasons import Code
from farm.records.report import Cell, RowReport, RunReport
from farm.records.verdicts import Verdict
from farm.report.answer.caveats import other_printing
from farm.report.gates import FINISHED, GATE_MET, NO_ANSWER, FailOn
from farm.report.reasons import tell

STILL_FAILS = "still fails"
_ONLY_UNMEASURED = (Code.NOT_TIMED, Code.NOT_WEIGHED)
"""The repro worked, so these are no breaks."""
_LIMITS_OF_THE_LAB = (
    Code.EMULATOR_LIMIT,
    Code.INSIDE_EMULATOR,
    Code.SETTINGS_DISAGREE,
    Code.UNCONFIRMED,
    Code.CANNOT_STOP,
    Code.SLOW_PATTERN,
    Code.PRINTS_TOO_MUCH,
    Code.DOWNLOAD_FAILED,
)
"""These do not show that the repro would fail outside farm."""


class Group(StrEnum):
    """The fields of a Comparison."""

    BREAKS = "breaks"
    NOT_TESTED = "not_tested"
    FIXED = "fixed"
    UNCHANGED = "unchanged"


class Outcome(NamedTuple):
    group: Group
    words: str
    message: str | None = None


class JobResult(NamedTuple):
    job: str
    path: str
    report: RunReport | str
    """Or why the job could not start."""


def compare(before: str, after: str, results: Sequence[JobResult]) -> Comparison:
    groups = defaultdict(list)
    for result in results:
        for group, row in _rows(result, before, after):
            groups[group.value].append(row)
    return Comparison.model_validate({"before": before, "after": after, **groups})


def outcome_of(before: Cell | None, after: Cell | None, *, changed: bool) -> Outcome:
    """`changed` says whether the run reports a change between the two, which it does not for mere chance."""
    for cell in (after, before):
        if cell and cell.verdict is Verdict.ERROR:
            return Outcome(Group.NOT_TESTED, "lab error", cell.reason)
    if (
        before is None
        or after is None
        or {before.verdict, after.verdict} & {Verdict.PENDING, Verdict.CANCELLED}
    ):
        return Outcome(Group.NOT_TESTED, "not run")
    if before.verdict.tested and after.verdict.tested and before.verdict.good != after.verdict.good:
        failing = after if after.verdict.bad else before
        if not changed:
            return Outcome(Group.NOT_TESTED, "may be chance", failing.message)
        words = "breaks" if after.verdict.bad else "fixed"
        return Outcome(Group.BREAKS if after.verdict.bad else Group.FIXED, words, failing.message)
    if before.verdict.good:
        return _after_a_pass(before, after)
    if before.lacks and after.verdict.good:
        return Outcome(Group.FIXED, "now runs", before.reason)
    if before.verdict.bad and after.verdict.bad:
        words = STILL_FAILS if same_failure(before, after) else "fails otherwise"
        return Outcome(Group.UNCHANGED, words, after.message)
    untested = before if after.verdict.tested else after
    return Outcome(Group.NOT_TESTED, "not tested", f"in {untested.version}, {untested.reason}")


def exit_code(comparison: Comparison, fail_on: FailOn | None) -> int:
    """A gate that is met outranks a missing answer elsewhere."""
    if fail_on and any(meets_gate(comparison, fail_on)):
        return GATE_MET
    by_job = defaultdict(list)
    for row in comparison.rows:
        by_job[row.path].append(row)
    unanswered = set(map(id, comparison.not_tested))
    for rows in by_job.values():
        cells = [cell for row in rows for cell in (row.before, row.after)]
        if not all(cell and (cell.verdict.tested or cell.verdict is Verdict.UNTESTABLE) for cell in cells):
            return NO_ANSWER
        if all(id(row) in unanswered for row in rows):
            return NO_ANSWER
    return FINISHED


def meets_gate(comparison: Comparison, fail_on: FailOn | None) -> Iterator[ComparedRow]:
    yield from comparison.breaks
    if fail_on is FailOn.FAILURE:
        others = (*comparison.not_tested, *comparison.unchanged)
        yield from (row for row in others if row.after and row.after.verdict.bad)


def _rows(result: JobResult, before: str, after: str) -> Iterator[tuple[Group, ComparedRow]]:
    job, path, report = result
    if isinstance(report, str) or not report.rows:
        run, why = (None, report) if isinstance(report, str) else (report.run, f"the run is {report.state}")
        yield (
            Group.NOT_TESTED,
            ComparedRow(job=job, path=path, axes={}, run=run, outcome="not run", message=why),
        )
        return
    for row in report.rows:
        old, new = _cell(row, before), _cell(row, after)
        group, words, message = outcome_of(old, new, changed=bool(row.changes))
        yield (
            group,
            ComparedRow(
                job=job,
                path=path,
                axes=row.axes,
                run=report.run,
                outcome=words,
                message=message,
                before=old,
                after=new,
            ),
        )


def _cell(row: RowReport, label: str) -> Cell | None:
    return next((cell for cell in row.cells if cell.version == label), None)


def _after_a_pass(before: Cell, after: Cell) -> Outcome:
    if after.why and after.why.code in _ONLY_UNMEASURED:
        return Outcome(Group.NOT_TESTED, "not measured", after.reason)
    if after.why and after.why.code in _LIMITS_OF_THE_LAB:
        return Outcome(Group.NOT_TESTED, "not tested", f"in {after.version}, {after.reason}")
    if not after.verdict.good:
        return Outcome(Group.BREAKS, "cannot run", after.reason)
    if after.needs_help_unlike(before):
        return Outcome(Group.BREAKS, "breaks", after.help_note)
    for measured, words in ((after.speed, "faster"), (after.memory, "smaller")):
        if measured and measured.judged and is_cheaper(measured):
            return Outcome(Group.FIXED, words)
    words = "passes" if after.verdict is Verdict.PASS else "compiles"
    return Outcome(Group.UNCHANGED, words, tell(other_printing(after)) or None)
