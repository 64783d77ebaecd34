"""Commands that move a run between farms, fetch its files, or delete it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm import cli, records
from farm.cli import options
from farm.cli.output import JsonFlag, agrees, can_ask, print_result, say
from farm.cli.session import Farm, open_farm
from farm.coordinator import operations
from farm.report.saved_pages import delete_pages
from farm.report.text import counted, one_line

if TYPE_CHECKING:
    from farm.records.triage import Folder


def export(
    run: options.RunId,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", dir_okay=False, callback=options.writable, help="A new zip."
        ),
    ],
) -> None:
    """Write a run to a zip, with its files and logs, for another farm to import."""
    if os.path.lexists(output):
        raise records.InputError(f"-o: {output} exists already. Choose another name.")
    with open_farm() as farm:
        farm.fetch_file(farm.ask(operations.transfer.export_run, run).sha256, output)
    say(f"Wrote {output}. It holds the job's scripts and models. Secrets and local paths are hidden.")


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A zip from `farm export`.")],
    json: JsonFlag = False,
) -> None:
    """Take in a run of another farm. It is shown and can be rerun, but its results are never reused."""
    from farm.records.files import describe_file

    place = records.Place(file=str(file))
    if not os.path.isfile(file):
        raise records.InputError("there is no such file.", place)
    sha256 = describe_file(file).sha256
    with open_farm() as farm:
        farm.send_files({sha256: file})
        try:
            accepted = farm.ask(operations.transfer.import_run, sha256)
        except records.InputError as error:
            raise records.InputError(error.cause, place) from None
        for warning in accepted.warnings:
            say(warning)
        cli.following.present(farm, accepted.run, options.Presentation(json=json))


def files(
    run: options.RunId,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="A new or empty folder.")
    ],
) -> None:
    """Write a run's job file and the files that it sent to a folder."""
    options.require_empty(output)
    with open_farm() as farm:
        folder = farm.ask(operations.transfer.files, run)
        write_folder(farm, folder, output)
    say(f"Wrote {counted(len(folder.files) + len(folder.texts), 'file')} to {output}.")


def delete(
    run: options.RunId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    json: JsonFlag = False,
) -> None:
    """Delete a run, with its logs and files. What other runs use of it stays."""
    with open_farm() as farm:
        if not yes:
            _confirm(run, farm.ask(operations.results.report, run).job)
        deleted = farm.ask(operations.transfer.delete_run, run)
        if farm.settings.url:
            delete_pages(farm.settings.home / "lab-reports", run)
    kept = f" Other runs use {counted(deleted.kept_attempts, 'attempt')} of it, which stay."
    print_result(deleted, f"Deleted run {run}.{kept if deleted.kept_attempts else ''}", json=json)


def write_folder(farm: Farm, folder: "Folder", to: Path) -> None:
    from farm.records.files import disk_name

    def made(name: str) -> Path:
        path = to / os.fsdecode(disk_name(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    for name, text in folder.texts.items():
        made(name).write_text(text, encoding="utf-8")
    for name, file in folder.files.items():
        farm.fetch_file(file.sha256, made(name))
        if file.executable:
            made(name).chmod(0o755)


def _confirm(run: int, job: str) -> None:
    if not can_ask():
        raise records.InputError(f"deleting cannot be undone. To delete run {run}, add --yes.")
    if not agrees(f"Delete run {run} of {one_line(job)} for good?"):
        raise records.InputError("nothing was deleted.")
