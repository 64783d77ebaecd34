"""Sees a run through: starts it, shows its progress, and presents what it found."""

import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TextIO

import typer

from farm.cli.output import console, print_json, print_table, say
from farm.cli.session import Farm
from farm.coordinator.operations import results, runs
from farm.job.load import load_job
from farm.records.errors import InputError, NotFoundError
from farm.records.formats import Format
from farm.records.job import Overrides
from farm.records.report import CellDetail, Progress, RunReport
from farm.records.runs import Goal
from farm.records.submission import Preview, Submission
from farm.report.gates import FailOn, exit_code
from farm.report.text import plain

_POLL_SECONDS = 0.4
_LINE_SECONDS = 10
"""Between progress lines, where there is no terminal to redraw."""


@dataclass(frozen=True)
class Presentation:
    json: bool = False
    html: Path | None = None
    fail_on: FailOn | None = None
    detach: bool = False


def submit_job(
    farm: Farm, path: Path, overrides: Overrides, goal: Goal, how: Presentation, *, fresh: bool, dry_run: bool
) -> None:
    loaded = load_job(path, overrides, confined=farm.settings.url is not None)
    submission = Submission(job=loaded.job, goal=goal, fresh=fresh)
    if dry_run:
        _print_preview(farm.ask(runs.preview, submission), how)
        return
    if how.html and not how.html.absolute().parent.is_dir():
        raise InputError(f"--html: there is no folder {how.html.parent}.")
    farm.send_files(loaded.paths)
    accepted = farm.ask(runs.submit, submission)
    for warning in accepted.warnings:
        say(warning)
    see_through(farm, accepted.run, how)


def see_through(farm: Farm, run: int, how: Presentation) -> None:
    """Ends the command, with the exit code that the run earns."""
    if how.detach:
        _detach(farm, run, how)
        return
    report = present(farm, follow(farm, run), how)
    raise typer.Exit(exit_code(report, how.fail_on))


def follow(farm: Farm, run: int) -> int:
    try:
        if sys.stderr.isatty():
            _draw_progress(run, _progress(farm, run))
        else:
            _print_progress(run, _progress(farm, run))
    except KeyboardInterrupt:
        if farm.settings.url:
            say(
                f"Run {run} goes on in the lab. `farm resume {run}` follows it; `farm cancel {run}` stops it."
            )
        else:
            say(f"Interrupted. Nothing finished is lost: `farm resume {run}` goes on.")
        raise
    return run


def present(farm: Farm, run: int, how: Presentation) -> RunReport:
    page = write_page(farm, run, how.html)
    report = farm.ask(results.report, run).model_copy(update={"html": str(page)})
    if report.failed_prepare is not None:
        print_log(farm, farm.ask(results.detail, run, report.failed_prepare), sys.stderr)
    if how.json:
        print_json(report)
    else:
        from farm.report.terminal import print_report

        print_report(report, console())
        print(plain(f"Page: {page}"))
    return report


def write_page(farm: Farm, run: int, path: Path | None) -> Path:
    page = farm.ask(results.rendered, run, Format.HTML)
    if path is None:
        # A lab's run 7 is not this machine's run 7.
        path = farm.settings.home / ("lab-reports" if farm.settings.url else "reports") / f"{run}.html"
        path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
    return path.absolute()


def print_log(farm: Farm, detail: CellDetail, to: TextIO) -> None:
    if detail.log is None:
        say(f"Cell {detail.cell.id} has no log: {detail.cell.reason or 'it printed nothing'}.")
        return
    with NamedTemporaryFile(prefix="farm-log-") as copy:
        try:
            farm.fetch_file(detail.log.sha256, Path(copy.name))
        except NotFoundError:
            say(f"The log of cell {detail.cell.id} has been pruned. `farm rerun` makes a new one.")
            return
        with open(copy.name, encoding="utf-8", errors="replace") as lines:
            to.writelines(map(plain, lines))


def _progress(farm: Farm, run: int) -> Iterator[Progress]:
    while True:
        farm.drive(run)
        progress = farm.ask(runs.progress, run, _POLL_SECONDS)
        if progress.state.ended:
            return
        yield progress


def _draw_progress(run: int, updates: Iterator[Progress]) -> None:
    from rich import progress as rich
    from rich.table import Column

    columns = (
        rich.SpinnerColumn(),
        rich.TextColumn(f"Run {run}"),
        rich.BarColumn(bar_width=16),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
        rich.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True)),
    )
    with rich.Progress(
        *columns, console=console(stderr=True), transient=True, expand=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task("", total=None)
        for progress in updates:
            bar.update(task, completed=progress.finished, total=progress.total, description=_doing(progress))


def _print_progress(run: int, updates: Iterator[Progress]) -> None:
    due = 0.0
    for progress in updates:
        if time.monotonic() >= due and progress.total:
            due = time.monotonic() + _LINE_SECONDS
            say(f"Run {run}: {progress.finished}/{progress.total} attempts; {_doing(progress)}")


def _doing(progress: Progress) -> str:
    return plain(", ".join(progress.running) or progress.waiting or "planning")


def _detach(farm: Farm, run: int, how: Presentation) -> None:
    if not farm.settings.url:
        page = ["--html", str(how.html.absolute())] if how.html else []
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", "farm", "resume", str(run), "--unless-ended", *page]
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    if how.json:
        print_json(farm.ask(results.report, run))
    else:
        print(f"Run {run} has started. `farm resume {run}` follows it; `farm report {run}` shows it so far.")


def _print_preview(preview: Preview, how: Presentation) -> None:
    for warning in preview.warnings:
        say(warning)
    if how.json:
        print_json(preview)
        return
    cells = len(preview.rows) * len(preview.columns)
    shape = f"{len(preview.rows)} × {len(preview.columns)}"
    console().print(plain(f"{preview.job}: {cells} cell{'s' * (cells != 1)} ({shape}). Nothing was run.\n"))
    console().print(plain(f"{preview.across}: {', '.join(preview.columns)}"))
    console().print(plain(f"files: {', '.join(preview.files) or 'none'}\n"))
    axes = list(dict.fromkeys(axis for row in preview.rows for axis in row))
    print_table(axes, ([row.get(axis) for axis in axes] for row in preview.rows))
