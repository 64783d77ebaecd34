"""A run's report and sentences, read again only when the run has changed."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations.results import report
from farm.records.report import RunReport
from farm.report.answer.sentences import statements
from farm.report.answer.statements import Statement
from farm.store import overview


@dataclass(frozen=True)
class Reading:
    report: RunReport

    @cached_property
    def told(self) -> list[Statement]:
        return statements(self.report)


def read_run(farm: Coordinator, run: int) -> Reading:
    farm.run(run)
    with farm.database.read() as connection:
        fingerprint = overview.fingerprint(connection, run)
    return _read(farm, run, fingerprint)


# Few, because the report of a run of 10,000 cells takes 15 MB.
@lru_cache(maxsize=8)
def _read(farm: Coordinator, run: int, fingerprint: Hashable) -> Reading:
    return Reading(report(farm, run))
