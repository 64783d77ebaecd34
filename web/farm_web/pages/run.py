"""A run: its answer, its matrix and its failures."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from farm.coordinator.operations.runs import progress
from farm.records.kinds import JOB_KINDS
from farm.records.report import RowReport
from farm.records.suites import TEST_AXIS
from farm.records.triage import ReduceGoal, WorkaroundsGoal
from farm.records.verdicts import Verdict
from farm.report.job_text import job_text, overrides_of
from farm.store import nightly, runs
from farm_web.pages.bisects import Bisects
from farm_web.pages.page import PageNumber, ServedFarm, paged, render
from farm_web.pages.probes import searches
from farm_web.pages.report_cache import read_run
from farm_web.pages.searches import to_triage
from farm_web.pages.starts import job_elsewhere

router = APIRouter()

CELLS_PER_PAGE = 900


@dataclass(frozen=True)
class Filters:
    """They choose whole rows: a cell means little without its neighbours."""

    device: str = ""
    verdict: str = ""
    changing: bool = False
    test: str = ""

    def admit(self, row: RowReport) -> bool:
        return (
            self.device in ("", row.axes.get("device"))
            and (not self.verdict or any(cell.verdict == self.verdict for cell in row.cells))
            and self.test.strip().casefold() in row.axes.get(TEST_AXIS, "").casefold()
            and (not self.changing or bool(row.changes))
        )


@router.get("/runs/{run}")
def run_page(
    request: Request, farm: ServedFarm, run: int, filters: Annotated[Filters, Depends()], page: PageNumber = 1
) -> Response:
    reading, frozen = read_run(farm.store, run), farm.store.run(run)
    report, matrix, goal = reading.report, frozen.matrix, frozen.goal
    size = max(1, CELLS_PER_PAGE // max(1, len(report.columns)))
    suite = any(row.setup.traits.has_tests or TEST_AXIS in row.axes for row in matrix.rows)
    admitted = [row for row in report.rows if filters.admit(row)]
    rows = paged(sorted(admitted, key=_calm) if suite else admitted, page, size)
    shown = report.replace(rows=tuple(rows.items))
    with farm.store.read() as connection:
        job = runs.load_job(connection, run)
        watched = nightly.find_watch(connection, report.job) is not None
    verdicts = {cell.verdict for row in report.rows for cell in row.cells}
    failing = to_triage(report)
    return render(
        request,
        "run.html",
        report=report,
        told=reading.told,
        shown=shown,
        rows=rows,
        filters=filters,
        suite=suite,
        devices=list(dict.fromkeys(row.axes["device"] for row in matrix.rows)),
        verdicts=[
            one for one in Verdict if one in verdicts or one == filters.verdict or not report.state.ended
        ],
        faulted=Verdict.ERROR in verdicts,
        progress=None if report.state.ended else progress(farm, run),
        searches=searches(shown, matrix) if report.bisects else (),
        job=job.replace(text=job_text(job)),
        overrides=overrides_of(job),
        bisects=Bisects(farm, frozen, report),
        elsewhere=job_elsewhere(farm, job, report),
        origin=goal.origin
        if isinstance(goal, WorkaroundsGoal | ReduceGoal) and not report.imported
        else None,
        failing=failing,
        reducible=failing is not None and all(JOB_KINDS[one.repro.kind].model_file for one in job.variants),
        watched=watched,
        link=f"/runs/{run}/cells/{{}}".format,
    )


def _calm(row: RowReport) -> tuple[bool, bool]:
    """Of a suite's hundreds of tests, the few that change or fail come first."""
    return not row.changes, not any(cell.verdict.bad for cell in row.cells)
