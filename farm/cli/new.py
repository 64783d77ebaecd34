"""`farm new`."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from farm import cli, records
from farm.cli.output import say
from farm.report.text import plain


def new(
    repro: Annotated[Path | None, typer.Argument(help="A model or a Python script.")] = None,
    from_report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Fill in the version, device, precision and error of a bug report."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write this new file, not stdout.")
    ] = None,
) -> None:
    """Draft a job file."""
    from farm.job.draft.clues import find_clues
    from farm.job.draft.job_file import draft_job
    from farm.judge.causes import causes_in

    report = plain(cli.pasted.read_pasted(from_report)) if from_report else None
    source = repro or from_report
    text = draft_job(
        source.stem if source and source != cli.pasted.STDIN else "job",
        _named(repro, output.parent if output else Path()) if repro else None,
        None if report is None else find_clues(report, causes_in(report)),
    )
    if output is None:
        sys.stdout.buffer.write(text.encode())  # A job file is UTF-8 in any locale.
    else:
        _write_new(output, text)
        say(f"Wrote {output}.")
        if repro and not (home := repro.resolve().parent).is_relative_to(output.parent.resolve()):
            say(f"Its repro lies in another folder, so submit it with --allow {shlex.quote(str(home))}")


def _named(repro: Path, folder: Path) -> tuple[str, str]:
    from farm.job.read.job_file import repro_key

    place = records.Place(file=str(repro))
    if not os.path.exists(repro):
        raise records.InputError("there is no such file. Give a model or a Python script.", place)
    if (key := repro_key(repro)) is None:
        raise records.InputError(
            "this is neither a model nor a Python script. For a report, use --from-report.", place
        )
    return key, os.path.relpath(repro.parent.resolve() / repro.name, folder.resolve())


def _write_new(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise records.InputError(
            f"cannot create it: {error.strerror}. Choose another name.", records.Place(file=str(path))
        ) from None
