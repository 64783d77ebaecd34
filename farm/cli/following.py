"""Sees a run through: shows its progress, and presents what it found."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NoReturn, TextIO

import typer

import farm_worker
from farm.cli.options import Presentation
from farm.cli.output import LINE_SECONDS, console, print_json, say
from farm.cli.session import Farm, check_sandbox
from farm.coordinator.operations import results, runs
from farm.records.errors import NotFoundError
from farm.records.formats import Format
from farm.records.private import close_to_others, private_folder
from farm.records.report import CellDetail, Progress, RunReport
from farm.report.answer.early import EarlyAnswer
from farm.report.gates import FailOn, exit_code, gate_warning
from farm.report.text import plain

_DRAW_SECONDS, _POLL_SECONDS = 0.5, 1.5


def see_through(farm: Farm, run: int, how: Presentation) -> None:
    """Ends the command, with the exit code that the run earns."""
    if how.detach:
        _detach(farm, run, how)
        return
    end_command(present(farm, follow(farm, run), how), how.fail_on)


def end_command(report: RunReport, fail_on: FailOn | None) -> NoReturn:
    if fail_on and (warning := gate_warning(report)):
        say(warning)
    raise typer.Exit(exit_code(report, fail_on))


def follow(farm: Farm, run: int) -> int:
    try:
        if sys.stderr.isatty():
            _draw_progress(farm, run, _progress(farm, run, _DRAW_SECONDS))
        else:
            _print_progress(farm, run, _progress(farm, run, _POLL_SECONDS))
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
    report = farm.ask(results.report, run).replace(html=str(page))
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
    path = path or page_path(farm, str(run))
    path.write_text(page, encoding="utf-8")
    return path.absolute()


def page_path(farm: Farm, name: str) -> Path:
    """Where a page goes by default. A lab's run 7 is not this machine's run 7."""
    folder = farm.settings.home / ("lab-reports" if farm.settings.url else "reports")
    private_folder(folder)
    close_to_others(farm.settings)
    return folder / f"{name}.html"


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


def _progress(farm: Farm, run: int, every: float) -> Iterator[Progress]:
    early = EarlyAnswer()
    while True:
        farm.drive(run)
        progress = farm.ask(runs.progress, run, every)
        if progress.state.ended:
            return
        for line in early.news(progress):
            say(line)
        yield progress


def _draw_progress(farm: Farm, run: int, updates: Iterator[Progress]) -> None:
    from rich import progress as rich
    from rich.table import Column

    columns = (
        rich.SpinnerColumn(),
        rich.TextColumn(f"Run {run}"),
        rich.BarColumn(bar_width=16),
        rich.TextColumn("{task.fields[count]}", style="progress.download"),
        rich.TimeElapsedColumn(),
        rich.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True)),
    )
    with rich.Progress(
        *columns, console=console(stderr=True), transient=True, expand=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task("", total=None, count="")
        for progress in updates:
            done, total, unit, doing = _shown(farm, progress)
            bar.update(task, completed=done, total=total, count=f"{done}/{total} {unit}", description=doing)


def _print_progress(farm: Farm, run: int, updates: Iterator[Progress]) -> None:
    due = 0.0
    for progress in updates:
        if time.monotonic() >= due and progress.total:
            due = time.monotonic() + LINE_SECONDS
            say("Run {}: {}/{} {}; {}".format(run, *_shown(farm, progress)))


def _shown(farm: Farm, progress: Progress) -> tuple[int, int, str, str]:
    """How much is done, of how much, of what, and what goes on. A long download takes the run's place."""
    if not farm.settings.url and (download := farm_worker.EmulatorRuntime(farm.settings).download()):
        return download.done // 10**6, download.size // 10**6, "MB", f"fetching {download.name}, once"
    doing = ", ".join(progress.running) or progress.waiting or "planning"
    return progress.finished, progress.total, "attempts", plain(doing)


def _detach(farm: Farm, run: int, how: Presentation) -> None:
    if not farm.settings.url:
        check_sandbox(farm.settings)  # Nobody hears the child.
        page = ["--html", str(how.html.absolute())] if how.html else []
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", "farm", "resume", str(run), "--unless-ended", *page]
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    if how.json:
        print_json(farm.ask(results.report, run))
    else:
        print(f"Run {run} has started. `farm resume {run}` follows it; `farm report {run}` shows it so far.")
