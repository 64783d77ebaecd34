"""A cell: its cause, its log, its attempts, and how it differs from its neighbours."""

from functools import cache, lru_cache, partial
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from farm.coordinator.operations.results import detail
from farm.records.errors import NotFoundError
from farm.records.report import AttemptDetail, CellDetail
from farm.report.logs import excerpt
from farm.store import overview
from farm_web.files import Download
from farm_web.pages.bisects import Bisects
from farm_web.pages.differences import changes_around, differences
from farm_web.pages.page import ServedFarm, render
from farm_web.pages.report_cache import read_run
from farm_web.pages.searches import searches_for, to_triage

router = APIRouter()

LOG_BYTES = 120_000
LARGE_LOG = 4_000_000
"""Finding the cause in more than this takes long enough to be felt, so the page fetches it afterwards."""


@router.get("/cells/{cell}")
def find_cell(farm: ServedFarm, cell: int) -> Response:
    return RedirectResponse(f"/runs/{farm.store.query(overview.run_of_cell, cell)}/cells/{cell}")


@router.get("/runs/{run}/cells/{cell}")
def cell_page(
    request: Request, farm: ServedFarm, run: int, cell: int, attempt: int | None = None, log: bool = False
) -> Response:
    side = cache(partial(detail, farm, run))
    found = side(cell)
    report = read_run(farm.store, run).report
    rows = tuple(row for row in report.rows if any(one.id == cell for one in row.cells))
    changes = [one for row in rows for one in changes_around(row, cell)]
    own = report.replace(rows=rows)
    chosen = _chosen(found, attempt)
    file = chosen.log if chosen else None
    stored = file is not None and farm.store.files.has(file.sha256)
    text = None
    if chosen and file and stored and (log or file.size <= LARGE_LOG):
        cause = chosen.finding.message if chosen.finding else None
        text = _excerpt(farm.store.files.path(file.sha256), cause)
    return render(
        request,
        "cell.html",
        report=report,
        row=own,
        bisects=Bisects(farm, farm.store.run(run), own),
        searchable=to_triage(own, cell) is not None,
        searches=searches_for(farm.store, report, found.cell) if rows else [],
        detail=found,
        chosen=chosen,
        file=file,
        stored=stored,
        log=text,
        changes=[(one, differences(side(one.before_cell), side(one.after_cell))) for one in changes],
        link=f"/runs/{run}/cells/{{}}".format,
    )


@router.get("/runs/{run}/cells/{cell}/log")
def whole_log(farm: ServedFarm, run: int, cell: int, attempt: int | None = None) -> Response:
    chosen = _chosen(detail(farm, run, cell), attempt)
    file = chosen.log if chosen else None
    if file is None or not farm.store.files.has(file.sha256):
        raise NotFoundError("this attempt left no log, or it has been pruned. Rerun the cell for a new one.")
    shown = "inline" if file.size <= LARGE_LOG else "attachment"
    path, name = farm.store.files.path(file.sha256), f"cell-{cell}.log"
    return Download(path, media_type="text/plain", filename=name, content_disposition_type=shown)


def _chosen(found: CellDetail, attempt: int | None) -> AttemptDetail | None:
    if attempt is None:
        return found.telling
    for one in found.attempts:
        if one.id == attempt:
            return one
    raise NotFoundError(f"cell {found.cell.id} has no attempt {attempt}. Its page lists those that it has.")


@lru_cache(maxsize=32)
def _excerpt(path: Path, cause: str | None) -> str:
    """A stored file is named by its content, so the answer never gets old."""
    return excerpt(path, cause, LOG_BYTES)
