"""What a run knows so far, and what its plan has asked for."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from farm.judge.cell_verdict import combine
from farm.plan.suites import Suite, SuiteResults
from farm.records.observation import Observation
from farm.records.printed import Printed
from farm.records.runs import Role
from farm.records.setup import Setup
from farm.records.verdicts import Finding, pending

Point = tuple[int, int]
"""A row's and a column's index."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """A stored cell."""

    cell: int | None = None
    point: Point | None = None
    has_setup: bool = False
    wanted: int = 0
    findings: tuple[Finding, ...] = ()
    """Of the attempts that have ended, retries after lab faults not counted."""
    printed: tuple[Printed | None, ...] = ()
    """What each of them printed, if farm compares that. The findings do not hold it."""
    observation: Observation | None = None
    """Of the attempt that shows the finding best. In the matrix, only cells beside a change need it."""
    hosts: tuple[str, ...] = ()
    """Where its attempts that tested something ran."""


@dataclass(frozen=True, slots=True)
class CellRequest:
    role: Role
    point: Point | None
    attempts: int
    make_setup: Callable[[], Setup] | None
    """Given only while the stored cell has no setup. A large run's would not fit in memory together."""
    finding: Finding
    suite: str | None = None
    """For a test: the key of its suite's setup. The cell then runs nothing of its own."""

    @property
    def setup(self) -> Setup | None:
        return self.make_setup() if self.make_setup else None


@dataclass(frozen=True, slots=True)
class CellAnswer:
    finding: Finding
    """Pending until every attempt asked for has ended. No control has been consulted."""
    observation: Observation | None
    cell: int | None
    findings: tuple[Finding, ...] = ()
    """What each attempt showed. `finding` leaves out those that tested nothing."""


@dataclass(frozen=True, slots=True)
class Order:
    """When the cells that a plan asks for should run."""

    keys: tuple[str, ...] = ()
    """Soonest first. Any other cell comes after these, in the order in which it was asked for."""
    searching: bool = False
    """A change is being narrowed or confirmed, so the next result may change the order."""


class Requests:
    """Asking about a cell answers from the evidence, and records a request to run it."""

    def __init__(self, known: Mapping[str, Evidence]) -> None:
        self.known = known
        self.by_key: dict[str, CellRequest] = {}
        self._tests: dict[str, Evidence] = {}
        self._results: dict[str, list[SuiteResults]] = {}
        self._noted: dict[str, None] = {}

    @contextmanager
    def noting(self, keys: dict[str, None] | None = None) -> Iterator[dict[str, None]]:
        """Collects the keys of the cells that are asked to run within the block."""
        outer, self._noted = self._noted, {} if keys is None else keys
        try:
            yield self._noted
        finally:
            self._noted = outer

    def is_awaited(self, key: str) -> bool:
        """Whether an attempt that was asked of the cell has yet to end."""
        return len(self.evidence(key).findings) < self.by_key[key].attempts

    def ask(self, role: Role, setup: Setup, attempts: int = 1, *, key: str | None = None) -> CellAnswer:
        """About a cell outside the matrix. Unless it has a key, equal setups are one cell."""
        key = key or f"{role} {setup.digest()}"
        if setup.test is None:
            finding = self.request(key, role, None, lambda: setup, attempts)
        else:
            finding = self.request_test(key, role, None, Suite.around(setup), setup.test, attempts)
        evidence = self.evidence(key)
        finding = finding if len(evidence.findings) >= attempts else pending()
        return CellAnswer(finding, evidence.observation, evidence.cell, evidence.findings)

    def request(
        self, key: str, role: Role, point: Point | None, setup: Callable[[], Setup], attempts: int
    ) -> Finding:
        """The finding of the attempts so far. Setups are made on demand: a large run has many."""
        self._noted[key] = None
        evidence = self.evidence(key)
        earlier = self.by_key.get(key)
        attempts = max(attempts, evidence.wanted, earlier.attempts if earlier else 0)
        finding = combine(evidence.findings) if evidence.findings else _PENDING
        self.by_key[key] = CellRequest(role, point, attempts, None if evidence.has_setup else setup, finding)
        return finding

    def request_test(
        self, key: str, role: Role, point: Point | None, suite: Suite, test: str, attempts: int
    ) -> Finding:
        """As `request`. The attempts are asked of the whole suite, and each counts for all its tests."""
        earlier = self.by_key.get(key)
        attempts = max(attempts, self.known.get(key, _NOTHING).wanted, earlier.attempts if earlier else 0)
        self._noted[suite.key] = None
        if suite.key not in self.by_key or self.by_key[suite.key].attempts < attempts:
            self.request(suite.key, Role.SUITE, None, lambda: suite.setup, attempts)
        findings = tuple(one.of(test) for one in self.results_of(suite))
        self._tests[key] = replace(self.evidence(suite.key), point=point, findings=findings)
        finding = combine(findings) if findings else _PENDING
        self.by_key[key] = CellRequest(role, point, attempts, None, finding, suite.setup_key)
        return finding

    def results_of(self, suite: Suite) -> list[SuiteResults]:
        if suite.key not in self._results:
            self._results[suite.key] = list(map(SuiteResults, self.evidence(suite.key).findings))
        return self._results[suite.key]

    def set_finding(self, key: str, role: Role, point: Point | None, finding: Finding) -> Finding:
        """Gives a cell a finding that does not come from its own attempts alone."""
        earlier = self.by_key.get(key)
        attempts, setup = (earlier.attempts, earlier.make_setup) if earlier else (0, None)
        self.by_key[key] = CellRequest(
            role, point, attempts, setup, finding, earlier.suite if earlier else None
        )
        return finding

    def evidence(self, key: str) -> Evidence:
        return self._tests.get(key) or self.known.get(key, _NOTHING)


_NOTHING = Evidence()
_PENDING = pending()
