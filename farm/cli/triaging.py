"""`farm triage`: from a job or a report to one run, and from that to a comment."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from farm.cli import following, submitting
from farm.cli.drafting import draft_report, is_address
from farm.cli.options import Presentation, RunOptions, require_empty
from farm.cli.output import say
from farm.cli.session import Farm, open_farm
from farm.cli.transfer import write_folder
from farm.coordinator import operations
from farm.job.draft.stand_ins import differences, shows_nothing, stand_ins
from farm.job.read.job_file import repro_key
from farm.records.errors import InputError
from farm.records.formats import Format
from farm.records.settings import read_settings
from farm.records.submission import Submission
from farm.records.triage import TriageGoal

COMMENT = "comment.md"
_JOB_SUFFIXES = (".yaml", ".yml", ".json", ".zip")


def triage_job(
    source: str, attachments: Sequence[Path], given: RunOptions, goal: TriageGoal, output: Path | None
) -> None:
    if output:
        require_empty(output)
    with TemporaryDirectory(prefix="farm-triage-") as temporary, open_farm() as farm:
        if is_report := _is_report(source):
            given = replace(given, job=_drafted(source, attachments, Path(temporary)))
        elif attachments:
            raise InputError("only a report takes attachments. A job names its files itself.")
        loaded = submitting.read_job(given, read_settings())
        if loaded.job.baseline:
            say("With a `baseline`, this only bisects. `farm workarounds` and `farm reduce` go on.")
        farm.send_files(loaded.paths)
        job, instead = loaded.job, None
        if is_report:
            hosts = [worker.host for worker in farm.ask(operations.lab.lab_status).workers]
            job, instead = stand_ins(loaded.job, hosts, keep_device=bool(given.device))
            for remark in differences(loaded.job, job):
                say(remark)
        run = submitting.start_run(farm, Submission(job=job, goal=goal))
        if instead and shows_nothing(job, farm.ask(operations.results.report, run)):
            say(f"Run {run} did not show the bug, so it starts again.")
            for remark in differences(loaded.job, instead):
                say(remark)
            run = submitting.start_run(farm, Submission(job=instead, goal=goal))
        _present(farm, run, output, json=given.json)


def _is_report(source: str) -> bool:
    path = Path(source)
    return is_address(source) or not (
        os.path.isdir(path) or repro_key(path) or path.suffix.lower() in _JOB_SUFFIXES
    )


def _drafted(report: str, attachments: Sequence[Path], folder: Path) -> Path:
    draft = draft_report(report, attachments, folder)
    if not draft.has_repro:
        raise InputError(
            "the report holds no whole script, and no model or script is attached. Give its files after it, "
            "or finish the job that `farm new --from-report REPORT -o DIR/job.yaml` writes."
        )
    (job := folder / "job.yaml").write_text(draft.text, encoding="utf-8")
    return job


def _present(farm: Farm, run: int, output: Path | None, *, json: bool) -> None:
    comment = farm.ask(operations.results.rendered, run, Format.MARKDOWN)
    if json:
        report = following.present(farm, run, Presentation(json=True))
    else:
        report = farm.ask(operations.results.report, run)
        sys.stdout.write(comment)
        say(f"\nRun {run}. Page: {following.write_page(farm, run, None)}")
    if output:
        folder = farm.ask(operations.triage.reduced, run) or farm.ask(operations.transfer.files, run)
        write_folder(farm, folder.replace(texts=folder.texts | {COMMENT: comment}), output)
        say(f"Wrote {COMMENT} and the repro's files to {output}.")
    elif report.reduction:
        say(f"`farm files {run} -o DIR` writes the reduced model to DIR/reduced. Attach it to the comment.")
    following.end_command(report, None)
