"""`check: speed`: times each passing cell of a row against the passing cell before it."""

from collections.abc import Callable, Mapping, Sequence

from farm.judge.speed import judge_speeds
from farm.plan.requests import CellAnswer, Requests
from farm.records.reasons import Code
from farm.records.runs import Role
from farm.records.setup import Baseline, Check, Setup
from farm.records.timing import compare_pairs
from farm.records.verdicts import Finding, Kind, Verdict, error, pending, untestable


def is_timed(setup: Setup) -> bool:
    return Check.SPEED in setup.checks and not setup.compile_only


def untimed(setup: Setup) -> Setup:
    """Whether a cell works is asked first, and can be reused. Timings never are."""
    return setup.replace(checks=tuple(check for check in setup.checks if check is not Check.SPEED))


def time_row(
    requests: Requests, labels: Sequence[str], row: Mapping[int, Finding], setup_at: Callable[[int], Setup]
) -> dict[int, Finding]:
    """Takes a row's findings by column, and gives new ones for the cells that passed."""
    passed = sorted(column for column, finding in row.items() if finding.verdict is Verdict.PASS)
    if any(finding.verdict is Verdict.PENDING for finding in row.values()):
        return dict.fromkeys(passed, pending(Code.AWAITS_TIMING))
    untimeable: dict[int, Finding] = {}
    timed, speeds = passed[:1], []
    for column in passed[1:]:
        before = setup_at(timed[-1])
        baseline = Baseline(environment=before.environment, target=before.target)
        answer = requests.ask(Role.TIMING, setup_at(column).replace(checks=(Check.SPEED,), baseline=baseline))
        if answer.finding.verdict is Verdict.PENDING:
            untimeable |= dict.fromkeys(passed, pending(Code.AWAITS_TIMING))
            timed.append(column)
        elif answer.finding.verdict is Verdict.ERROR:
            untimeable[column] = error(Code.NOT_TIMED, cause=answer.finding.cause)
        elif answer.finding.verdict is Verdict.PASS and answer.observation and answer.observation.pairs:
            timed.append(column)
            speeds.append(compare_pairs(answer.observation.pairs))
        else:
            untimeable[column] = untestable(Code.NOT_TIMED, cause=answer.finding.cause)
            untimeable |= _crashed_side(answer, {side: row[side] for side in (timed[-1], column)})
    if len(speeds) < len(timed) - 1:
        return untimeable
    if not speeds:
        return dict.fromkeys(timed, untestable(Code.TIMED_ALONE)) | untimeable
    judged = judge_speeds([labels[column] for column in timed], [row[column] for column in timed], speeds)
    return dict(zip(timed, judged, strict=True)) | untimeable


def _crashed_side(answer: CellAnswer, sides: Mapping[int, Finding]) -> dict[int, Finding]:
    """The cell that passed alone and crashed in the series, if the build string tells which it was.

    Other failures, such as a timeout, may come from the repetitions that timing adds.
    """
    failure = answer.finding
    suspects = [column for column, passed in sides.items() if passed.build == failure.build]
    if failure.kind is not Kind.CRASH or len(suspects) != 1:
        return {}
    flaky = failure.replace(verdict=Verdict.FLAKY)
    return {suspects[0]: flaky.remarking(Code.CRASHED_WHILE_TIMED, cell=answer.cell)}
