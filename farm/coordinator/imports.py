"""Takes in a run that another farm exported. It is a stranger's word: shown, and never reused or resumed."""

import shutil
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from pydantic import ValidationError
from pydantic_core import from_json
from sqlalchemy.exc import IntegrityError

from farm.coordinator.exports import FILES, RECORD
from farm.coordinator.job_names import settle_name
from farm.coordinator.reports import read_details, read_report
from farm.job.files.archives import open_zip
from farm.records.access import TooLargeError
from farm.records.base import digest_of
from farm.records.errors import InputError
from farm.records.naming import Unnamed
from farm.records.submission import Accepted
from farm.records.transfer import EXPORT_FORMAT, ExportedRun
from farm.report.answer.sentences import answer
from farm.store import cells, runs, transfer
from farm.store.store import Store

_LARGEST_RECORD = 256 << 20
_MOST_FILES = 200_000
_DAMAGED = "this export is damaged: {}. Export the run again."


def read_export(store: Store, path: Path) -> Accepted:
    with open_zip(path, None, _MOST_FILES) as archive:
        whole = _record(archive)
        if known := store.query(transfer.run_with, whole.uuid):
            return Accepted(run=known, warnings=(f"This farm has that run already, as run {known}.",))
        _store_files(store, archive, whole)
    # A name that two farms chose for two repros must not join them.
    job, remarks = settle_name(store, whole.job.replace(unnamed=Unnamed(stem=digest_of(whole.job.name))))
    try:
        with store.write() as connection:
            run = transfer.add_imported(connection, whole.replace(job=job))
            # A run that cannot be read would break every page that lists it.
            frozen = runs.load_run(connection, run)
            answer(read_report(connection, frozen))
            list(
                read_details(connection, frozen, [one.id for one in cells.load_cells(connection, run)][:500])
            )
    except (LookupError, ValueError, TypeError, AssertionError, IntegrityError):
        raise InputError(_DAMAGED.format("its cells do not fit together")) from None
    if job.network or job.indexes:
        remarks += ("Its job asks for the network or for other package indexes. Read it before a rerun.",)
    return Accepted(run=run, warnings=remarks)


def _record(archive: ZipFile) -> ExportedRun:
    if RECORD not in archive.namelist():
        raise InputError("this zip is no export of a run. To run the repro in it, use `farm submit`.")
    if archive.getinfo(RECORD).file_size > _LARGEST_RECORD:
        raise TooLargeError(f"its {RECORD} is over the limit of {_LARGEST_RECORD >> 20} MiB.")
    text = archive.read(RECORD)
    try:
        given: Any = from_json(text)
        if isinstance(given, dict) and given.get("format", EXPORT_FORMAT) != EXPORT_FORMAT:
            raise InputError("a newer farm wrote this export. Upgrade farm to import it.")
        whole = ExportedRun.model_validate(given)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))[:80]
        raise InputError(
            _DAMAGED.format(f"farm cannot read {where!r}. A newer farm may have written it")
        ) from None
    except ValueError:
        raise InputError(_DAMAGED.format(f"{RECORD} is not JSON")) from None
    rows, columns = range(len(whole.matrix.rows)), range(len(whole.matrix.columns))
    placed = all(cell.point[0] in rows and cell.point[1] in columns for cell in whole.cells if cell.point)
    running = any(attempt.state.open for cell in whole.cells for attempt in cell.attempts)
    if running or not (
        whole.state.ended and placed and all("device" in one.axes for one in whole.matrix.rows)
    ):
        raise InputError(_DAMAGED.format("its cells do not fit together"))
    return whole


def _store_files(store: Store, archive: ZipFile, whole: ExportedRun) -> None:
    """By their hash, so no name in the zip ever becomes a path."""
    names = set(archive.namelist()) & {FILES + file.sha256 for file in whole.files}
    if sum(archive.getinfo(name).file_size for name in names) > shutil.disk_usage(store.files.root).free:
        raise TooLargeError("its files do not fit on the farm's disk. `farm clean` frees space.")
    for name in sorted(names):
        with archive.open(name) as stream, store.files.receive() as incoming:
            shutil.copyfileobj(stream, incoming)
            if FILES + incoming.file.sha256 != name:
                raise InputError(_DAMAGED.format("a file in it has been changed"))
