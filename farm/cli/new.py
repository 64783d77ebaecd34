"""`farm new`."""

import os
from pathlib import Path
from typing import Annotated

import typer

_LONGEST_REPORT = 8 << 20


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
    from farm.cli.output import say
    from farm.job.clues import find_clues
    from farm.job.draft import draft_job
    from farm.judge.causes import causes_in

    report = _read_report(from_report) if from_report else None
    text = draft_job(
        (repro or from_report or Path("job")).stem,
        _named(repro, output.parent if output else Path()) if repro else None,
        None if report is None else find_clues(report, causes_in(report)),
    )
    if output is None:
        print(text, end="")
    else:
        _write_new(output, text)
        say(f"Wrote {output}.")


def _named(repro: Path, folder: Path) -> tuple[str, str]:
    from farm.job.load import repro_key
    from farm.records.errors import InputError, Place

    place = Place(file=str(repro))
    if not os.path.exists(repro):
        raise InputError("there is no such file. Give a model or a Python script.", place)
    if (key := repro_key(repro)) is None:
        raise InputError(
            "this is neither a model nor a Python script. For a report, use --from-report.", place
        )
    return key, os.path.relpath(repro.parent.resolve() / repro.name, folder.resolve())


def _read_report(path: Path) -> str:
    from farm.records.errors import InputError, Place
    from farm.report.text import plain

    place = Place(file=str(path))
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(_LONGEST_REPORT + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.", place) from None
    if len(text) > _LONGEST_REPORT:
        raise InputError(f"a report may hold {_LONGEST_REPORT >> 20} MiB at most. Shorten its log.", place)
    if "\0" in text[:100]:
        raise InputError("this is not UTF-8 text. Save the report as UTF-8.", place)
    return plain(text)


def _write_new(path: Path, text: str) -> None:
    from farm.records.errors import InputError, Place

    try:
        with path.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise InputError(
            f"cannot create it: {error.strerror}. Choose another name.", Place(file=str(path))
        ) from None
