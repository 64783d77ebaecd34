"""A run's results as files."""

import tempfile
from zipfile import ZipFile

from fastapi import APIRouter, Response
from starlette.background import BackgroundTask

from farm.coordinator.operations.results import rendered
from farm.coordinator.operations.triage import reduced
from farm.records.errors import NotFoundError
from farm.records.formats import Format
from farm_web.files import Download
from farm_web.pages.page import ServedFarm

router = APIRouter()

_SUFFIXES = {Format.MARKDOWN: "md", Format.JUNIT: "xml", Format.TERMINAL: "json"}


@router.get("/runs/{run}/export")
def export(farm: ServedFarm, run: int, format: Format) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="run-{run}.{_SUFFIXES.get(format, format)}"'}
    return Response(rendered(farm, run, format), media_type="application/octet-stream", headers=headers)


@router.get("/runs/{run}/reduced.zip")
def reduced_folder(farm: ServedFarm, run: int) -> Response:
    folder = reduced(farm, run)
    if folder is None or not all(farm.store.files.has(file.sha256) for file in folder.files.values()):
        raise NotFoundError(f"run {run} has no reduced model, or it has been pruned. Reduce the cell again.")
    stream = tempfile.NamedTemporaryFile()  # noqa: SIM115 (it lives until it has been sent)
    with ZipFile(stream, "w", strict_timestamps=False) as archive:
        for name, file in folder.files.items():
            archive.write(farm.store.files.path(file.sha256), name)
        for name, text in folder.texts.items():
            archive.writestr(name, text)
    stream.flush()
    return Download(stream.name, filename=f"reduced-{run}.zip", background=BackgroundTask(stream.close))
