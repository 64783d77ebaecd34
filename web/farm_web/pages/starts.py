"""The buttons that start a run from another. Pressed again while that run goes on, they lead to it."""

from collections.abc import Callable
from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Depends, Request, Response

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import bisect, runs, triage
from farm.coordinator.operations.lab import list_hosts
from farm.job.draft.stand_ins import second_try, shows_nothing
from farm.records.errors import InputError
from farm.records.job import Job
from farm.records.report import RunReport
from farm.records.submission import Accepted, Submission
from farm.records.triage import TriageGoal
from farm.store import runs as stored
from farm_web.pages.page import ServedFarm, go_on
from farm_web.pages.report_cache import read_run

router = APIRouter()

_Once = Callable[[Callable[[], Accepted]], Response]
_started: WeakKeyDictionary[Coordinator, dict[str, int]] = WeakKeyDictionary()
"""The unfinished runs, by the address of the button that started each."""


def _once(request: Request, farm: ServedFarm) -> _Once:
    button = f"{request.url.path}?{request.url.query}"

    def once(start: Callable[[], Accepted]) -> Response:
        with farm.store.lock("buttons"):
            unfinished = farm.store.query(stored.unfinished_runs)
            known = {key: run for key, run in _started.get(farm, {}).items() if run in unfinished}
            accepted = Accepted(run=known[button]) if button in known else start()
            _started[farm] = known | {button: accepted.run}
        return go_on(request, f"/runs/{accepted.run}", accepted.warnings)

    return once


Once = Annotated[_Once, Depends(_once)]


@router.post("/runs/{run}/rerun")
def rerun(farm: ServedFarm, once: Once, run: int) -> Response:
    return once(lambda: runs.rerun_whole(farm, run))


@router.post("/runs/{run}/cells/{cell}/rerun")
def rerun_cell(farm: ServedFarm, once: Once, run: int, cell: int) -> Response:
    return once(lambda: runs.rerun(farm, run, cell))


@router.post("/runs/{run}/cells/{cell}/bisect")
def bisect_change(
    farm: ServedFarm,
    once: Once,
    run: int,
    cell: int,
    nightly: bool = False,
    before: int | None = None,
    alike: bool = False,
) -> Response:
    return once(lambda: bisect.bisect_change(farm, run, cell, nightly, before, alike))


@router.post("/runs/{run}/cells/{cell}/workarounds")
def find_workarounds(farm: ServedFarm, once: Once, run: int, cell: int) -> Response:
    return once(lambda: triage.workarounds(farm, run, cell))


@router.post("/runs/{run}/cells/{cell}/reduce")
def reduce(farm: ServedFarm, once: Once, run: int, cell: int) -> Response:
    return once(lambda: triage.reduce(farm, run, cell))


@router.post("/runs/{run}/elsewhere")
def triage_elsewhere(farm: ServedFarm, once: Once, run: int) -> Response:
    job = job_elsewhere(farm, farm.store.query(stored.load_job, run), read_run(farm.store, run).report)
    if job is None:
        raise InputError(f"run {run} is no triage that another device or system could take further.")
    return once(lambda: runs.submit(farm, Submission(job=job, goal=TriageGoal())))


def job_elsewhere(farm: Coordinator, job: Job, report: RunReport) -> Job | None:
    """What `farm triage` goes on to, if a triage has shown nothing."""
    if report.kind != "triage" or report.imported or not shows_nothing(job, report):
        return None
    return second_try(job, list_hosts(farm))
