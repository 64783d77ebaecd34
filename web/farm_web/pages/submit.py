"""The form that submits a job with its files."""

import tempfile
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from farm.client.fetching import Fetcher
from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations.runs import submit
from farm.job.read.job_file import load_job
from farm.records.base import digest_of
from farm.records.errors import FarmError
from farm.records.job import LONGEST_LABEL, Job
from farm.records.naming import Unnamed
from farm.records.runs import BisectGoal, Goal, MatrixGoal
from farm.records.submission import Accepted, Submission
from farm.records.triage import TriageGoal
from farm_web.pages.job_form import LABELS, JobForm, SentForm
from farm_web.pages.page import ServedFarm, render
from farm_web.pages.uploads import Upload, lay_out

router = APIRouter()

_GOALS: dict[str, Goal] = {"matrix": MatrixGoal(), "bisect": BisectGoal(), "triage": TriageGoal()}
_LINES_AROUND = 2


@router.get("/submit")
def empty_form(request: Request) -> Response:
    return form_page(request, JobForm())


@router.post("/submit")
def submit_job(request: Request, farm: ServedFarm, form: SentForm) -> Response:
    with tempfile.TemporaryDirectory(prefix="farm-submit-") as temporary:
        upload = None
        try:
            upload = lay_out(Path(temporary), form, farm.store.files)
            accepted, left_out = _start(farm, upload, form)
        except FarmError as mistake:
            return _to_mend(request, form, upload, mistake)
    if left_out or accepted.warnings:
        return form_page(request, form, accepted=accepted, left_out=left_out)
    return RedirectResponse(f"/runs/{accepted.run}", 303)


def form_page(request: Request, form: JobForm, status: int = 200, **told: Any) -> Response:
    return render(request, "submit.html", status, form=form, labels=LABELS, **told)


def _start(farm: Coordinator, upload: Upload, form: JobForm) -> tuple[Accepted, list[str]]:
    """Gives the run, and the warnings about files that it did not get."""
    # This server downloads, so its own rule decides, and not a worker's.
    fetch = Fetcher(farm.settings.cache, logged_in=False) if farm.settings.allows_network else None
    loaded = load_job(upload.job_file, form.overrides, confined=True, fetch=fetch)
    farm.store.files.add_missing(loaded.paths)
    submission = Submission(job=_named(loaded.job, upload, form), goal=_GOALS[form.goal], fresh=form.fresh)
    return submit(farm, submission), loaded.warnings


def _named(job: Job, upload: Upload, form: JobForm) -> Job:
    """A job with no name takes that of its zip. A typed one has no file to lend it a name."""
    if job.unnamed is None or "default_name" in job.places:
        return job
    if upload.zip_name:
        name = Path(upload.zip_name).stem.strip()[:LONGEST_LABEL] or job.name
        return job.replace(name=name, unnamed=Unnamed(stem=digest_of(name)))
    if form.text.strip() and upload.job_file.name != form.mends:
        name = f"typed-{digest_of(repr((job.text, job.files)))[:8]}"
        return job.replace(name=name, unnamed=Unnamed(stem=digest_of("typed")))
    return job


def _to_mend(request: Request, form: JobForm, upload: Upload | None, mistake: FarmError) -> Response:
    """The form again, with the mistake at its field. A job file that has the mistake is put into the box."""
    where, line = (mistake.place.file, mistake.place.line) if mistake.place else (None, None)
    field, lines = next((key for key in LABELS if where == f"--{key}"), None), []
    if upload and where == upload.job_file.name and (text := upload.text()) is not None:
        field = "text"
        if line:
            numbered = list(enumerate(text.removesuffix("\n").split("\n"), start=1))
            lines = numbered[max(0, line - 1 - _LINES_AROUND) : line + _LINES_AROUND]
        if not form.text.strip():
            form = form.model_copy(update={"text": text, "mends": where})
    return form_page(request, form, mistake.http_status, mistake=mistake, field=field, lines=lines)
