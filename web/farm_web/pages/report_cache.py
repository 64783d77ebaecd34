"""A run's report and sentences, read again only when the run has changed."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from farm.coordinator.reports import load_report
from farm.records.report import RunReport
from farm.report.answer.sentences import statements
from farm.report.answer.statements import Statement
from farm.store import overview
from farm.store.store import Store


@dataclass(frozen=True)
class CachedReport:
    report: RunReport

    @cached_property
    def told(self) -> list[Statement]:
        return statements(self.report)


def read_run(store: Store, run: int) -> CachedReport:
    store.run(run)  # Raises if there is no such run.
    return _read(store, run, store.query(overview.fingerprint, run))


# Few, because the report of a run of 10,000 cells takes 15 MB.
@lru_cache(maxsize=8)
def _read(store: Store, run: int, fingerprint: Hashable) -> CachedReport:
    return CachedReport(load_report(store, run))
