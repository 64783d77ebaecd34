"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from farm.report.gates import FailOn


def writable(option: typer.CallbackParam, path: Path | None) -> Path | None:
    """Checked before the run, or a typo would show only at its end."""
    if path and not path.absolute().parent.is_dir():
        from farm.records.errors import InputError

        raise InputError(f"{option.opts[0]}: there is no folder {path.parent}.")
    return path


JobPath = Annotated[Path, typer.Argument(metavar="JOB", help="A job file, a model or a Python script.")]
RunId = Annotated[int, typer.Argument(metavar="RUN", help="A run's number, from `farm runs`.")]
CellId = Annotated[int, typer.Argument(metavar="CELL", help="A cell's id, from the run's report.")]

OpenVino = Annotated[
    str | None, typer.Option("--openvino", metavar="VERSIONS", help="Such as 2024.0..latest or 'last 5'.")
]
Devices = Annotated[str | None, typer.Option("--device", metavar="NAMES", help="From `farm devices`.")]
Drivers = Annotated[str | None, typer.Option("--driver", metavar="NAMES", help="From `farm drivers`.")]
Precisions = Annotated[str | None, typer.Option("--precision", metavar="NAMES", help="f32, f16 or bf16.")]
Name = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="The job's name. Runs of one name share a history."),
]
Allow = Annotated[
    list[Path] | None,
    typer.Option("--allow", metavar="PATH", help="A file or folder outside its own that the job may read."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would run, and run nothing.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Reuse no earlier result.")]
Detach = Annotated[bool, typer.Option("--detach", help="Start the run and return.")]
HtmlPath = Annotated[
    Path | None, typer.Option("--html", dir_okay=False, callback=writable, help="Where to write the page.")
]
FailOnOption = Annotated[
    FailOn | None,
    typer.Option(
        "--fail-on",
        case_sensitive=False,
        help="Exit 1 if the last column has a failure, or a regression is not fixed by then.",
    ),
]
