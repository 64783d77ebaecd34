"""Which bisects could narrow a change."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from cachetools.func import ttl_cache

from farm.coordinator.coordinator import Coordinator
from farm.records.builds import Line
from farm.records.errors import FarmError
from farm.records.report import Change, RowReport, RunReport
from farm.records.runs import BisectGoal, Run
from farm.records.verdicts import Verdict
from farm.store import runs

_ONLY_LISTED = ("python", "sets")
"""A bisect along these finds no values but the job's own."""
PATIENCE_SECONDS = 0.1
"""How long a page waits for a package index or for the list of drivers."""
_lookups = ThreadPoolExecutor(2)


@dataclass(frozen=True, slots=True)
class Offer:
    between: bool = False
    """Among the versions between its two sides."""
    nightlies: bool = False


@dataclass(frozen=True)
class Bisects:
    farm: Coordinator
    run: Run
    report: RunReport

    def offer(self, changes: Sequence[Change]) -> Offer:
        """Takes those of one sentence, which lie between the same two columns."""
        goal, matrix = self.run.goal, self.run.matrix
        if self.run.imported or (isinstance(goal, BisectGoal) and goal.commits):
            return Offer()
        ends = (changes[0].before, changes[0].after)
        lines = {one.openvino and one.openvino.line for one in matrix.columns if one.label in ends}
        if goal.kind != "matrix" or matrix.across in _ONLY_LISTED:
            may_be_more = False
        elif matrix.across == "openvino":
            # A change's gap names the releases that the job left out, but not the nightlies.
            may_be_more = Line.MASTER in lines and None not in lines
        else:
            may_be_more = self._may_have_left_out(*ends)
        searched = isinstance(goal, BisectGoal) and goal.nightly
        return Offer(
            between=goal.kind == "matrix" and (may_be_more or any(map(self._has_untried, changes))),
            nightlies=matrix.across == "openvino" and Line.RELEASES in lines and not searched,
        )

    def _may_have_left_out(self, before: str, after: str) -> bool:
        """Whether a driver or a package's version that the run lacks lies between two columns."""
        every = self._searchable
        if before not in every or after not in every:
            return True
        return bool({*every[every.index(before) + 1 : every.index(after)]} - {*self.report.columns})

    @cached_property
    def _searchable(self) -> list[str]:
        """Empty if that is not known in time. The button is then offered, and a press finds out."""
        try:
            return _bisect_columns(self.farm, self.run.id).result(PATIENCE_SECONDS)
        except (FarmError, TimeoutError):
            return []

    def _has_untried(self, change: Change) -> bool:
        cells = self._rows[change.after_cell].cells
        return bool({*change.gap} - {one.version for one in cells if one.verdict is Verdict.UNTESTABLE})

    @cached_property
    def _rows(self) -> dict[int, RowReport]:
        return {change.after_cell: row for row in self.report.rows for change in row.changes}


@ttl_cache(maxsize=64, ttl=600)
def _bisect_columns(farm: Coordinator, run: int) -> Future[list[str]]:
    def look_up() -> list[str]:
        matrix = farm.freezer.searchable(
            farm.store.query(runs.load_job, run), farm.store.run(run).matrix.across
        )
        return [column.label for column in matrix.columns]

    return _lookups.submit(look_up)
