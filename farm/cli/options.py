"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from farm import records
from farm.cli.output import JsonFlag
from farm.report.gates import FailOn


def writable(option: typer.CallbackParam, path: Path | None) -> Path | None:
    """Checked before the run, or a typo would show only at its end."""
    if path and not path.absolute().parent.is_dir():
        raise records.InputError(f"{option.opts[0]}: there is no folder {path.parent}.")
    return path


def require_empty(folder: Path) -> None:
    if folder.is_dir() and any(folder.iterdir()):
        raise records.InputError(f"-o: {folder} holds other files. Name a new or empty folder.")


RunId = Annotated[int, typer.Argument(metavar="RUN", help="A run's number, from `farm runs`.")]
CellId = Annotated[int, typer.Argument(metavar="CELL", help="A cell's id, from the run's report.")]

Versions = Annotated[str | None, typer.Option(metavar="VERSIONS", help="Such as 2024.0..latest or 'last 5'.")]
Devices = Annotated[str | None, typer.Option(metavar="NAMES", help="From `farm devices`.")]
Drivers = Annotated[str | None, typer.Option(metavar="NAMES", help="From `farm drivers`.")]
Precisions = Annotated[str | None, typer.Option(metavar="NAMES", help="f32, f16 or bf16.")]
JobName = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="The job's name. Runs of one name share a history."),
]
Packages = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="PACKAGE", help="Install this too, such as onnx or 'numpy<2'."),
]
Allowed = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="A file or folder outside its own that the job may read."),
]
HtmlPath = Annotated[
    Path | None, typer.Option("--html", dir_okay=False, callback=writable, help="Where to write the page.")
]
JunitPath = Annotated[
    Path | None, typer.Option(dir_okay=False, callback=writable, help="Where to write JUnit XML.")
]
FreshFlag = Annotated[bool, typer.Option("--fresh", help="Reuse no earlier result.")]
FailOnOption = Annotated[
    FailOn | None,
    typer.Option(
        "--fail-on",
        case_sensitive=False,
        help="Exit 1 if the last column has a failure, or a regression is not fixed by then.",
    ),
]


@dataclass(frozen=True)
class JobOptions:
    """For every command that reads a job. An option that `Overrides` also has replaces the job's key."""

    job: Annotated[
        Path, typer.Argument(metavar="JOB", help="A job file, a model, a script, a notebook or a zip.")
    ]
    device: Devices = None
    driver: Drivers = None
    precision: Precisions = None
    baseline: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Judge outputs, speed and memory against it.")
    ] = None
    name: JobName = None
    packages: Packages = None
    allow: Allowed = None
    json: JsonFlag = False


@dataclass(frozen=True)
class Presentation:
    """How the user wants a run presented."""

    detach: Annotated[bool, typer.Option("--detach", help="Start the run and return.")] = False
    html: HtmlPath = None
    fail_on: FailOnOption = None
    json: JsonFlag = False


@dataclass(frozen=True)
class RunOptions(Presentation, JobOptions):
    """For every command that starts a run of a job."""

    openvino: Versions = None
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would run, and run nothing.")] = False
    fresh: FreshFlag = False


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer each field of the command's first parameter, a dataclass, as a parameter of its own."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(first.annotation(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = inspect.Signature([*shared.values(), *own])  # type: ignore[attr-defined]
    return run
