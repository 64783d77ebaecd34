"""A run's results as files."""

import tempfile
from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from farm.coordinator.operations.results import rendered
from farm.coordinator.operations.triage import reduced
from farm.records.errors import NotFoundError
from farm.records.formats import Format
from farm_web.pages.rendering import Farm

router = APIRouter()

_SUFFIXES = {Format.MARKDOWN: "md", Format.JUNIT: "xml", Format.TERMINAL: "json"}
_CHUNK = 1 << 20


@router.get("/runs/{run}/export")
def export(farm: Farm, run: int, format: Format) -> Response:
    headers = _saved_as(f"run-{run}.{_SUFFIXES.get(format, format)}")
    return Response(rendered(farm, run, format), media_type="application/octet-stream", headers=headers)


@router.get("/runs/{run}/reduced.zip")
def reduced_folder(farm: Farm, run: int) -> Response:
    folder = reduced(farm, run)
    if folder is None or not all(farm.files.has(file.sha256) for file in folder.files.values()):
        raise NotFoundError(f"run {run} has no reduced model, or it has been pruned. Reduce the cell again.")
    stream = tempfile.TemporaryFile()  # noqa: SIM115 (it lives until it has been sent)
    with ZipFile(stream, "w", strict_timestamps=False) as archive:
        for name, file in folder.files.items():
            archive.write(farm.files.path(file.sha256), name)
        for name, text in folder.texts.items():
            archive.writestr(name, text)
    headers = _saved_as(f"reduced-{run}.zip")
    return StreamingResponse(_chunks(stream), media_type="application/zip", headers=headers)


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    with stream:
        stream.seek(0)
        while chunk := stream.read(_CHUNK):
            yield chunk


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
