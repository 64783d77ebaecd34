"""Taking a run out of a farm, bringing one in, and deleting one."""

import posixpath
import tempfile
from pathlib import Path

from farm.coordinator.exports import write_export
from farm.coordinator.imports import read_export
from farm.coordinator.operations.declaration import store_operation
from farm.coordinator.related_runs import reduced_folder
from farm.records.access import ConflictError
from farm.records.files import File, Sha256
from farm.records.submission import Accepted
from farm.records.transfer import Deleted
from farm.records.triage import Folder
from farm.report.job_text import job_text
from farm.report.saved_pages import delete_pages
from farm.store import deletion, nightly, runs
from farm.store.database import LARGEST_ID
from farm.store.needed_files import earliest_start, files_of_run, named_files
from farm.store.store import Store
from farm.store.tables import now


@store_operation("POST", "/runs/{run}/exports", public=True)
def export_run(store: Store, run: int) -> File:
    """Stores a zip of the run, without what a public comment would hide. `/files/{sha256}` then has it."""
    with tempfile.NamedTemporaryFile(dir=store.files.root, prefix=store.files.INCOMING) as stream:
        write_export(store, run, stream)
        stream.flush()
        return store.files.add(Path(stream.name))


@store_operation("POST", "/imports", public=True)
def import_run(store: Store, sha256: Sha256) -> Accepted:
    """Takes in an export that has been sent to `/files/{sha256}`. Its results are shown, and never reused."""
    return read_export(store, store.files.intact(sha256))


@store_operation("GET", "/runs/{run}/files", public=True)
def files(store: Store, run: int) -> Folder:
    """The run's job file without its secrets, the files that it sent, and its reduced model if it has one."""
    job = store.query(runs.load_job, run)
    name = posixpath.join(job.folder or "", "job.yaml")
    while name in job.files:
        name = name.removesuffix("job.yaml") + "farm-job.yaml"
    texts = {name: text} if (text := job_text(job)) else {}
    small = reduced_folder(store, run) or Folder(files={}, texts={})
    inner = "reduced"
    while any(name.split("/")[0] == inner for name in job.files):
        inner = f"farm-{inner}"
    return Folder(
        files=job.files | {f"{inner}/{name}": file for name, file in small.files.items()},
        texts=texts | {f"{inner}/{name}": text for name, text in small.texts.items()},
    )


@store_operation("DELETE", "/runs/{run}", public=True)
def delete_run(store: Store, run: int) -> Deleted:
    """Deletes a run that has ended, with the files and the attempts that no other run uses."""
    store.link.require()
    with store.lock("nights"), store.lock("names"), store.write() as connection:
        job = runs.load_header(connection, run).job
        runs.hold_runs_of(connection, job)
        if not runs.load_header(connection, run).state.ended:
            raise ConflictError(f"run {run} has not ended. Stop it first, with `farm cancel {run}`.")
        if any(night.run == run for night in nightly.list_nights(connection, LARGEST_ID, job)):
            raise ConflictError(
                f"run {run} is a night of a watched job, whose later nights build on it. "
                "Stop watching the job first, with `farm nightly remove`."
            )
        unneeded = set(files_of_run(connection, run))
        kept = deletion.delete_run(connection, run, job)
        before = earliest_start(connection) or now()
    store.forget_runs()
    delete_pages(store.settings.home / "reports", run)
    with store.read() as connection:
        unneeded.difference_update(named_files(connection))
    return Deleted(run=run, kept_attempts=kept, freed=store.files.prune(unneeded, before.timestamp()).freed)
