"""The buttons that start no run. Each asks one operation, and leads to the page that shows its effect."""

import shutil
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import RedirectResponse

from farm.coordinator.operations import nightly, runs, transfer
from farm_web.pages.page import ServedFarm, go_on

router = APIRouter()

Name = Annotated[str, Form(pattern=r"^[^\x00]*$")]


@router.post("/runs/{run}/cancel")
def cancel(farm: ServedFarm, run: int) -> Response:
    return _to_run(runs.cancel(farm, run).run)


@router.post("/runs/{run}/resume")
def resume(farm: ServedFarm, run: int) -> Response:
    return _to_run(runs.resume(farm, run).run)


@router.post("/runs/{run}/delete")
def delete(farm: ServedFarm, run: int) -> Response:
    transfer.delete_run(farm, run)
    return RedirectResponse("/runs", 303)


@router.post("/import")
def import_run(request: Request, farm: ServedFarm, file: UploadFile) -> Response:
    with farm.store.files.receive() as incoming:
        shutil.copyfileobj(file.file, incoming)
    accepted = transfer.import_run(farm, incoming.file.sha256)
    return go_on(request, f"/runs/{accepted.run}", accepted.warnings)


@router.post("/runs/{run}/watch")
def watch(request: Request, farm: ServedFarm, run: int) -> Response:
    return go_on(request, "/nights", nightly.watch_run(farm, run).warnings)


@router.post("/nights/begin")
def begin_night(farm: ServedFarm, job: Name) -> Response:
    nightly.begin_night(farm, job)
    return RedirectResponse("/nights", 303)


@router.post("/nights/unwatch")
def unwatch(farm: ServedFarm, job: Name) -> Response:
    nightly.remove_watch(farm, job)
    return RedirectResponse("/nights", 303)


def _to_run(run: int) -> Response:
    return RedirectResponse(f"/runs/{run}", 303)
