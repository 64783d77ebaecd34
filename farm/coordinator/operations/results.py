"""Reading what runs found."""

from typing import Annotated

from pydantic import Field

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.hiding import shown_details
from farm.coordinator.operations import operation
from farm.coordinator.reporting import no_such_cell, read_report
from farm.records.formats import Format
from farm.records.report import CellDetail, RunList, RunReport
from farm.store import runs
from farm.store.database import LARGEST_ID

_MOST_DETAILS = 600
"""Cells whose log and environment a static page holds. `farm log` has the rest."""
_LOG_BYTES = 30_000
_ALL_LOG_BYTES = 4_000_000


@operation("GET", "/runs", public=True)
def list_runs(
    coordinator: Coordinator,
    limit: Annotated[int, Field(ge=1, le=1000)] = 20,
    job: Annotated[str | None, Field(pattern=r"^[^\x00]*$")] = None,
    before: Annotated[int | None, Field(ge=1, le=LARGEST_ID)] = None,
) -> RunList:
    """The latest runs, newest first."""
    with coordinator.database.read() as connection:
        return RunList(runs=tuple(runs.list_runs(connection, limit, job=job, before=before)))


@operation("GET", "/runs/{run}", public=True)
def report(coordinator: Coordinator, run: int) -> RunReport:
    """A run's matrix and changes, as far as they are known."""
    frozen = coordinator.run(run)
    with coordinator.database.read() as connection:
        return read_report(connection, frozen)


@operation("GET", "/runs/{run}/cells/{cell}")
def detail(coordinator: Coordinator, run: int, cell: int) -> CellDetail:
    """A cell's setup, and all that was observed of its attempts, without the job's secrets."""
    for found in shown_details(coordinator, run, [cell]):
        return found
    raise no_such_cell(run, cell)


@operation("GET", "/runs/{run}/rendered")
def rendered(coordinator: Coordinator, run: int, format: Format) -> str:
    """A run as a document. The terminal's form is drawn by the client, and is JSON here."""
    found = report(coordinator, run)
    match format:
        case Format.HTML:
            from farm.report.html import render_page

            details = _details(coordinator, found)
            logs = _excerpts(coordinator, details)
            return render_page(found, details, logs, cache=coordinator.settings.cache / "templates")
        case Format.MARKDOWN:
            from farm.report.markdown import render_markdown

            return render_markdown(found, _details(coordinator, found), _workarounds(coordinator, found))
        case Format.JUNIT:
            from farm.report.junit import render_junit

            return render_junit([found])
        case Format.CSV:
            from farm.report.csv import render_csv

            return render_csv(found)
        case Format.JSON | Format.TERMINAL:
            return found.model_dump_json()


def _details(coordinator: Coordinator, found: RunReport) -> dict[int, CellDetail]:
    return {one.cell.id: one for one in shown_details(coordinator, found.run, _most_telling(found))}


def _workarounds(coordinator: Coordinator, found: RunReport) -> list[str]:
    """Those that other runs confirmed. A run's own are part of its answer."""
    from farm.coordinator.matching import workarounds_for
    from farm.report.answer.triage import tell_workaround

    with coordinator.database.read() as connection:
        known = [] if found.workarounds else workarounds_for(connection, found.job, found.run)
    return [tell_workaround(one) for one in known]


def _most_telling(found: RunReport) -> list[int]:
    changed = {id for row in found.rows for one in row.changes for id in (one.before_cell, one.after_cell)}
    cells = [cell for row in found.rows for cell in row.cells]
    cells.sort(key=lambda cell: (cell.id not in changed, not cell.verdict.bad, cell.verdict.good))
    return [cell.id for cell in cells[:_MOST_DETAILS]]


def _excerpts(coordinator: Coordinator, details: dict[int, CellDetail]) -> dict[int, str]:
    from farm.report.logs import excerpt

    logs = {id: one.log for id, one in details.items() if one.log and coordinator.files.has(one.log.sha256)}
    limit = min(_LOG_BYTES, _ALL_LOG_BYTES // max(len(logs), 1))
    return {
        id: excerpt(coordinator.files.path(log.sha256), details[id].cell.message, limit)
        for id, log in logs.items()
    }
