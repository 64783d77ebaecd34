"""From a pasted bug report to a drafted job, which the user reads and mends before anything runs."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, Request, Response

from farm.client.github import attachments_in
from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations.lab import list_hosts
from farm.job.draft.from_report import Draft, draft_from_report
from farm.job.draft.stand_ins import differences, stand_ins, with_stand_ins
from farm.job.read.job_file import load_job
from farm.judge.causes import causes_in
from farm.records.errors import FarmError, InputError, Place
from farm.records.files import File, describe_file
from farm.records.job import MOST_TEXT
from farm.records.log_text import as_typed
from farm.records.matches import MOST_PASTED
from farm.report.text import plain
from farm_web.pages.job_form import JobForm, SentForm
from farm_web.pages.page import ServedFarm, render
from farm_web.pages.submit import form_page
from farm_web.pages.uploads import TYPED, save

router = APIRouter()

_MOST_LINKS = 20


@router.get("/submit/report")
def report_form(request: Request) -> Response:
    return render(request, "submit_report.html", report="")


@router.post("/submit/report")
def draft(request: Request, farm: ServedFarm, form: SentForm) -> Response:
    with tempfile.TemporaryDirectory(prefix="farm-draft-") as temporary:
        sent, folder = Path(temporary, "sent"), Path(temporary, "job")
        folder.mkdir()
        try:
            report = _checked(form.report)
            drafted = draft_from_report(report, "report", folder, save(sent, form.files), causes_in)
        except FarmError as error:
            # Users must not see the server's folders.
            mistake = FarmError(error.cause, error.place and Place(file=Path(error.place.file).name))
            return render(
                request, "submit_report.html", error.http_status, report=form.report, mistake=mistake
            )
        text, replaced = _for_this_farm(farm, drafted, folder)
        script = _take_script(drafted, folder)
        filled = JobForm(text=text, goal="triage", **script).model_copy(update={"kept": _keep(farm, folder)})
    return form_page(request, filled, notes=[*_lacks(drafted, report, form), *drafted.notes, *replaced])


def _checked(pasted: str) -> str:
    report = plain(as_typed(pasted))
    if len(report) > MOST_PASTED:
        raise InputError(f"a report may hold {MOST_PASTED >> 20} MiB at most. Keep the part with the error.")
    if not report.strip():
        raise InputError("there is no report here. Paste its text.")
    if re.fullmatch(r"https?://\S+", report.strip()):
        raise InputError(
            "the dashboard opens no address. Paste the issue's text, or give its address to `farm triage`."
        )
    return report


def _for_this_farm(farm: Coordinator, drafted: Draft, folder: Path) -> tuple[str, list[str]]:
    """The job's text with stand-ins for what this farm lacks, and a sentence about each."""
    job_file = folder / TYPED
    job_file.write_text(drafted.text, encoding="utf-8")
    try:
        with suppress(InputError):  # The user is told when they submit it.
            wanted = load_job(job_file, confined=True).job
            job, _ = stand_ins(wanted, list_hosts(farm))
            return with_stand_ins(wanted, job), list(differences(wanted, job))
        return drafted.text, []
    finally:
        job_file.unlink()


def _take_script(drafted: Draft, folder: Path) -> dict[str, str]:
    """Moves the script from the folder to the form, unless a text box would change it."""
    if drafted.script is None:
        return {}
    source = (folder / drafted.script).read_text(encoding="utf-8")
    if len(source) > MOST_TEXT or plain(source) != source:
        return {}
    (folder / drafted.script).unlink()
    return {"script_name": drafted.script, "script": source}


def _keep(farm: Coordinator, folder: Path) -> dict[str, File]:
    """A page cannot hand files to the next form, so they wait in the store until a run or a pruning."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    kept = {name: describe_file(path) for name, path in sorted(paths.items())}
    farm.store.files.add_missing({one.sha256: paths[name] for name, one in kept.items()})
    return kept


def _lacks(drafted: Draft, report: str, form: JobForm) -> list[str]:
    links = [] if form.files else attachments_in(report)[:_MOST_LINKS]
    notes = [f"The report links to {link}. If the repro needs that, add it under Files." for link in links]
    if not drafted.has_repro:
        notes.insert(0, "The report holds no whole script, and no model is attached. Finish the repro first.")
    return notes
