"""How every plan asks about cells.

Asking for a cell also requests what its verdict needs: `prepare` and reference outputs before it, and
controls after it. The answer is `pending` until all of that has run.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from sys import intern

from farm.judge.chance import is_steady
from farm.judge.changes import CONFIRMATIONS, steps_along
from farm.plan.baseline import BaselineRow
from farm.plan.controls import ControlResults, controlled, failing_stretches, has_controls, try_controls
from farm.plan.platforms import beyond_the_platform
from farm.plan.ready import Ready
from farm.plan.references import with_reference
from farm.plan.requests import CellAnswer, CellRequest, Evidence, Order, Point, Requests
from farm.plan.second_setting import needs_second_setting, under_second_setting
from farm.plan.speed import MeasuredRow, checks_costs, untimed
from farm.plan.stdout import StdoutRow, compares_stdout
from farm.plan.suites import Suite, with_tests
from farm.plan.suspects import OtherCause, Suspect, Swap
from farm.records.builds import Environment
from farm.records.hosts import Target
from farm.records.matrix import Column, Matrix, Row
from farm.records.modes import Mode
from farm.records.reasons import Code, Reason
from farm.records.runs import Role, Summary, suite_key
from farm.records.setup import Check, Setup
from farm.records.verdicts import ControlFailure, Finding, Kind, Step, Verdict, error, pending, untestable

Pair = tuple[int, int, int]
"""A row, and the columns on the two sides of a change."""


@dataclass(frozen=True, slots=True)
class Decision:
    requests: Mapping[str, CellRequest]
    steps: Mapping[int, list[Step]]
    """By row."""
    summary: Summary
    upcoming: tuple[Environment, ...]
    grown: Matrix | None = None
    """The matrix with rows for tests that have come to light. The run is then planned again with that."""
    order: Order = field(default_factory=Order)
    awaited: Collection[tuple[int, Step]] = ()
    """Those of the steps, with their rows, whose repeats or reruns have yet to end."""


class CellQueries:
    def __init__(self, matrix: Matrix, known: Mapping[str, Evidence]) -> None:
        self.matrix = matrix
        self.requests = Requests(known)
        self.rows: dict[int, dict[int, Finding]] = defaultdict(dict)
        """The findings of the cells asked about so far, in this pass or an earlier one."""
        self.summary = Summary(baseline=matrix.baseline.label if matrix.baseline else None)
        """A plan may add what it has to say."""
        self.upcoming: list[Environment] = []
        """A plan may name environments that it is likely to want soon."""
        self.uncleared: dict[Pair, list[Suspect]] = {}
        """For each change that reruns were tried on, the suspects that they have not ruled out."""
        self.awaited: set[Pair] = set()
        """The changes whose reruns have yet to end."""
        self.confirming: dict[str, None] = {}
        """The keys of the cells that were asked for in order to confirm a change."""
        self._causes: dict[int, list[OtherCause]] = defaultdict(list)
        self._swaps: dict[Point, tuple[Swap, ...]] = {}
        """For a cell whose finding comes from a rerun, how that differs from its own setup."""
        self._remarks: dict[Point, list[Reason]] = defaultdict(list)
        self._ready_rows: dict[int, Ready | Finding] = {}
        self._sources: dict[str, None] = {}
        self._suites: dict[tuple[object, int], tuple[Row, Suite]] = {}
        self._trials: dict[Point, tuple[Target, ControlResults]] = {}
        self._compared: dict[Point, Finding] = {}
        """The findings that come from comparing a cell's speed or printed text with those of its row."""
        self._wrong_device = {
            evidence.point[0]: finding
            for evidence in known.values()
            if evidence.point
            for finding in evidence.findings
            if finding.why and finding.why.code is Code.NEEDS_DEVICE
        }
        """The rows whose repro asked for another device. Trying more versions would only repeat that."""
        for evidence in known.values():
            if evidence.point:
                self.cell(*evidence.point)
        for row in list(self.rows):
            self._compare(row)

    def cell(self, row: int, column: int, attempts: int = 1) -> Finding:
        """The finding so far. Use `settled` to learn whether more attempts are still to come."""
        point = (row, column)
        finding = self._cell(point, max(attempts, self.matrix.repeat))
        self.rows[row][column] = finding = self._compared.get(point, finding)
        return self.requests.set_finding(_key(point), Role.MATRIX, point, finding)

    def settled(self, row: int, column: int) -> bool:
        """Whether every attempt asked of the cell so far has ended, and its controls too."""
        keys = {_key((row, column)), self._source((row, column))}
        ended = not any(map(self.requests.is_awaited, keys))
        return ended and self.rows[row][column].verdict is not Verdict.PENDING

    def evidence(self, row: int, column: int) -> Evidence:
        """The stored cell that gives this one its finding, with what each attempt showed by itself."""
        return self.requests.evidence(self._source((row, column)))

    def runs_in(self, row: int, column: int) -> str:
        """The key of the cell whose attempts this one waits for: its own, or for a test its suite's."""
        suite = self.requests.by_key[key := _key((row, column))].suite
        return suite_key(suite) if suite else key

    @cached_property
    def is_steady(self) -> bool:
        """Whether no cell of the matrix has had two different results."""
        cells = (self.requests.evidence(key) for key, one in self.requests.by_key.items() if one.point)
        return all(is_steady(one.findings) for one in cells)

    def rerun(self, point: Point, swap: Swap, attempts: int) -> CellAnswer:
        """About a cell of the matrix, but with other packages, another Python or another host."""
        key, ready = _rerun_key(point, swap), self._ready_rows[point[0]]
        assert isinstance(ready, Ready)
        setup = swap.apply(self._setup(*point))
        return self._ask_with_controls(setup, ready, attempts, key)

    def add_cause(self, row: int, cause: OtherCause) -> None:
        """From now on, the row's cells that have this failure get their findings from reruns."""
        self._causes[row].append(cause)
        with self.requests.noting():  # The whole row is asked about, but not to confirm anything.
            for column in list(self.rows[row]):
                self._compared.pop((row, column), None)
                self.cell(row, column)
            self._compare(row)

    def with_new_tests(self) -> Matrix | None:
        """None unless an attempt at a suite has run a test that has no row."""
        if self.matrix.fixed_rows or not self._suites:
            return None
        results = (
            (row, one) for row, suite in self._suites.values() for one in self.requests.results_of(suite)
        )
        return with_tests(self.matrix, ((row, one.names) for row, one in results))

    def remark(self, code: Code, **data: object) -> None:
        remarks = (*self.summary.remarks, Reason.of(code, **data))
        self.summary = self.summary.replace(remarks=remarks)

    def remark_on(self, point: Point, code: Code, **data: object) -> None:
        self._remarks[point].append(Reason.of(code, **data))

    def probe(self, setup: Setup, attempts: int = 1) -> CellAnswer:
        """About a setup that is no point of the matrix, with the same care as for one that is."""
        alone = untestable(Code.NO_ROW_TO_TIME)
        ready = alone if checks_costs(setup) else self._make_ready(setup)
        if isinstance(ready, Finding):
            return CellAnswer(ready, None, None)
        return self._ask_with_controls(ready.setup, ready, attempts, None)

    def decide(self, steps: Mapping[int, list[Step]] | None = None) -> Decision:
        """Steps default to those along each whole row."""
        if steps is None:
            steps = {row: steps_along(findings) for row, findings in self.rows.items()}
        for point, remarks in self._remarks.items():
            finding = self.rows[point[0]][point[1]]
            finding = finding.replace(remarks=(*finding.remarks, *remarks))
            self.requests.set_finding(_key(point), Role.MATRIX, point, finding)
        failed = self._prepared.cell if self._prepared and self._prepare_failed(self._prepared) else None
        controls, references = self._control_failures(), tuple(self._sources)
        summary = self.summary.replace(controls=controls, references=references, failed_prepare=failed)
        return Decision(self.requests.by_key, steps, summary, tuple(self.upcoming))

    def _cell(self, point: Point, attempts: int) -> Finding:
        row, column = self.matrix.rows[point[0]], self.matrix.columns[point[1]]
        if column.driver is not None and column.driver not in row.targets:
            return untestable(Code.DRIVER_UNFIT, driver=column.driver, device=row.setup.target.device)
        if limit := beyond_the_platform(row, column):
            return limit
        if column.build_failure:
            return untestable(Code.COMMIT_NOT_BUILT, message=column.build_failure)
        if column.awaits_build:
            return pending(Code.AWAITS_BUILD)
        if row.setup.own_device and not row.setup.target.host_kind:
            return untestable(Code.LACKS_OWN_DEVICE, device=row.setup.target.kind.plugin)
        if point[0] in self._wrong_device and not self.evidence(*point).has_setup:
            return self._wrong_device[point[0]]
        if point[0] not in self._ready_rows:
            self._ready_rows[point[0]] = self._make_ready(row.setup, row)
        ready = self._ready_rows[point[0]]
        if isinstance(ready, Finding):
            return ready
        setup = partial(ready.at, row, column)
        finding = self._request(point, setup, attempts)
        finding = self._after_controls(finding, ready, setup, point)
        finding = self._earned(finding, row.setup, setup, self.requests.by_key[_key(point)].attempts)
        if finding.verdict.tested and column.label in ready.differences:
            finding = finding.replace(difference=ready.differences[column.label])
        self._swaps.pop(point, None)
        for cause in self._causes.get(point[0], ()):
            if cause.explains(point[1], finding):
                first, rerun = finding, self.rerun(point, cause.swap, max(attempts, cause.attempts))
                if (finding := cause.verdict(first, rerun)) is not first:
                    self._swaps[point] = (*self._swaps.get(point, ()), cause.swap)
        return finding

    def _request(self, point: Point, setup: Callable[[], Setup], attempts: int) -> Finding:
        row = self.matrix.rows[point[0]]
        if (test := row.setup.test) is None:
            return self.requests.request(_key(point), Role.MATRIX, point, setup, attempts)
        if (shared := (row.suite_axes, point[1])) not in self._suites:
            self._suites[shared] = row, Suite.around(setup())
        suite = self._suites[shared][1]
        return self.requests.request_test(_key(point), Role.MATRIX, point, suite, test, attempts)

    def _ask_with_controls(self, setup: Setup, ready: Ready, attempts: int, key: str | None) -> CellAnswer:
        answer = self.requests.ask(Role.PROBE, setup, attempts, key=key)
        finding = self._after_controls(answer.finding, ready, lambda: setup, None)
        return replace(answer, finding=self._earned(finding, setup, lambda: setup, attempts))

    def _earned(self, finding: Finding, like: Setup, setup: Callable[[], Setup], attempts: int) -> Finding:
        """`like` has the same device, and costs nothing to make."""
        if like.target.mode is Mode.EMULATED and needs_second_setting(finding, attempts):
            return under_second_setting(self.requests, setup(), finding)
        return finding

    def _source(self, point: Point) -> str:
        return _rerun_key(point, self._swaps[point][-1]) if point in self._swaps else _key(point)

    def _setup(self, row: int, column: int) -> Setup:
        ready = self._ready_rows[row]
        assert isinstance(ready, Ready)
        own = ready.at(self.matrix.rows[row], self.matrix.columns[column])
        return reduce(lambda setup, swap: swap.apply(setup), self._swaps.get((row, column), ()), own)

    def _compare(self, row: int) -> None:
        setup, findings = self.matrix.rows[row].setup, self.rows[row]
        if any(any(self.evidence(row, column).printed) for column in findings):
            printed = StdoutRow(
                self._labels,
                findings,
                evidence=partial(self.evidence, row),
                repeat=lambda column: self.cell(row, column, CONFIRMATIONS),
                baseline=self.summary.baseline,
            )
            self._replace(row, printed.required_alike() if compares_stdout(setup) else printed.unasked())
        if isinstance(self._ready_rows.get(row), Ready) and (self.matrix.shows_costs or checks_costs(setup)):
            measured = MeasuredRow(self.requests, self.matrix, findings, partial(self._setup_under, row))
            self._replace(row, measured.findings(setup))

    def _setup_under(self, row: int, column: Column) -> Setup:
        """The baseline need not be a column of this run."""
        if column.label in self._labels:
            return self._setup(row, self._labels.index(column.label))
        ready = self._ready_rows[row]
        assert isinstance(ready, Ready)
        return ready.at(self.matrix.rows[row], column)

    def _replace(self, row: int, findings: Mapping[int, Finding]) -> None:
        for column, finding in findings.items():
            self._compared[row, column] = finding
            self.cell(row, column)

    def _after_controls(
        self, finding: Finding, ready: Ready, setup: Callable[[], Setup], point: Point | None
    ) -> Finding:
        if not finding.verdict.bad:
            return finding
        if ready.disputed and finding.kind is Kind.MISMATCH:
            finding = finding.replace(disputed=True)
        failed = setup()
        if not has_controls(failed, finding):
            return finding
        trial = try_controls(self.requests, failed, finding)
        if point:
            self._trials[point] = (failed.target, trial)
        return controlled(finding, trial)

    def _make_ready(self, setup: Setup, row: Row | None = None) -> Ready | Finding:
        """Only a row of the matrix is judged against the baseline."""
        if setup.is_measured and not (setup.compile_only or setup.target.mode.can_be_timed):
            return untestable(Code.NOT_MEASURABLE)
        setup = untimed(setup)
        if prepared := self._prepared:
            finding = prepared.finding
            if finding.verdict is Verdict.ERROR:
                return error(Code.PREPARE_ERROR, cause=finding.why)
            if self._prepare_failed(prepared):
                return untestable(Code.PREPARE_FAILED, cause=finding.cause)
            if prepared.observation is None:
                return pending(Code.AWAITS_PREPARE)
            setup = setup.replace(files=setup.files | prepared.observation.artifacts)
        if setup.compile_only or Check.OUTPUTS not in setup.checks:
            return Ready(setup)
        if row and self.matrix.baseline and setup.traits.runs_model:
            ready = BaselineRow(self.requests, self.matrix, self.matrix.baseline, row, setup).ready()
        else:
            ready = with_reference(self.requests, self.matrix, setup)
        if isinstance(ready, Ready):
            self._sources |= dict.fromkeys(ready.sources)
        return ready

    @cached_property
    def _labels(self) -> list[str]:
        return [column.label for column in self.matrix.columns]

    @cached_property
    def _prepared(self) -> CellAnswer | None:
        return self.requests.ask(Role.PREPARE, self.matrix.prepare) if self.matrix.prepare else None

    @staticmethod
    def _prepare_failed(prepared: CellAnswer) -> bool:
        return prepared.finding.verdict.bad or prepared.finding.verdict is Verdict.UNTESTABLE

    def _control_failures(self) -> tuple[ControlFailure, ...]:
        columns = self.matrix.columns
        shown = sorted({column for findings in self.rows.values() for column in findings})
        previous = dict(zip(shown[1:], shown, strict=False))
        by_target: dict[Target, dict[str, ControlResults]] = defaultdict(dict)
        for (_, column), (target, trial) in sorted(self._trials.items()):
            if trial.failures or columns[column].label not in by_target[target]:
                by_target[target][columns[column].label] = trial
        for (row, column), (target, trial) in sorted(self._trials.items()):
            # To say where a device stops working, the controls must have worked just before.
            before = previous.get(column)
            if trial.failures and before is not None and columns[before].label not in by_target[target]:
                neighbour = self.rows[row].get(before)
                setup = self.matrix.rows[row].setup_at(columns[before])
                if neighbour and neighbour.verdict.good and setup and setup.target == target:
                    by_target[target][columns[before].label] = try_controls(
                        self.requests, setup, xpu=trial.xpu
                    )
        labels = [columns[column].label for column in shown]
        return tuple(
            one for target, trials in by_target.items() for one in failing_stretches(target, labels, trials)
        )


def needs_a_neighbour(setup: Setup) -> bool:
    """Speed, memory and stdout are judged only against another cell of the row."""
    return checks_costs(setup) or compares_stdout(setup)


def _key(point: Point) -> str:
    return intern(f"{point[0]},{point[1]}")


def _rerun_key(point: Point, swap: Swap) -> str:
    return f"{swap.key} {point[1]}"
