"""Commands that go from a failure to an answer."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm import cli, records
from farm.cli import options
from farm.cli.output import JsonFlag, print_result, say
from farm.cli.session import Farm, ask, open_farm
from farm.cli.transfer import write_folder
from farm.coordinator import operations

if TYPE_CHECKING:
    from farm.records.matches import Match

StartCell = Annotated[
    int | None,
    typer.Option("--cell", metavar="CELL", help="Where to start. Default: the newest failing cell."),
]


def triage(
    job: Annotated[
        str,
        typer.Argument(metavar="JOB_OR_REPORT", help="A job, or a bug report: a file, - or an issue's URL."),
    ],
    attachments: Annotated[
        list[Path] | None, typer.Argument(metavar="[ATTACHMENT]...", help="The report's models and zips.")
    ] = None,
    budget: Annotated[str | None, typer.Option(metavar="TIME", help="For all of it. Default: 10m.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="For the comment and its files."),
    ] = None,
    openvino: options.Versions = None,
    device: options.Devices = None,
    precision: options.Precisions = None,
    name: options.JobName = None,
    packages: options.Packages = None,
    allow: options.Allowed = None,
    json: JsonFlag = False,
) -> None:
    """Bisect, find workarounds and reduce, and print one comment that is ready to post."""
    from farm.records.triage import TRIAGE_SECONDS, TriageGoal

    goal = TriageGoal(seconds=_seconds(budget, TRIAGE_SECONDS))
    given = options.RunOptions(
        Path(job),
        device,
        precision=precision,
        name=name,
        packages=packages,
        allow=allow,
        json=json,
        openvino=openvino,
    )
    cli.triaging.triage_job(job, attachments or [], given, goal, output)


def workarounds(run: options.RunId, cell: StartCell = None, json: JsonFlag = False) -> None:
    """Find the changes that avoid a run's failure."""
    with open_farm() as farm:
        accepted = farm.ask(operations.triage.workarounds, run, cell)
        say("To find a release that works, the search may install a few that the job does not name.")
        cli.following.see_through(farm, accepted.run, options.Presentation(json=json))


def reduce(
    run: options.RunId,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="A new or empty folder.")
    ],
    cell: StartCell = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="The time of all attempts together. Default: 10m.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Cut a failing model down to the least that fails in the same way.

    If RUN is itself a reduction, go on with it and write its result.
    """
    from farm.records.triage import Stop
    from farm.report.gates import NO_ANSWER, exit_code

    _check_folder(output)
    with open_farm() as farm:
        run = _reduction_of(farm, run, cell, budget)
        try:
            cli.following.follow(farm, run)
        except KeyboardInterrupt:
            _write_reduced(farm, run, output)
            say(f"`farm reduce {run} -o {output}` goes on, and writes the result.")
            raise
        report = cli.following.present(farm, run, options.Presentation(json=json))
        _write_reduced(farm, run, output)
    answered = report.reduction and report.reduction.stop is not Stop.ERROR
    raise typer.Exit(exit_code(report, None) if answered else NO_ANSWER)


def match(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A log or a bug report; - reads stdin.")],
    json: JsonFlag = False,
) -> None:
    """Find the stored jobs that have the failure of a log or a bug report."""
    from farm.records.matches import Pasted

    pasted = Pasted(text=cli.pasted.read_pasted(file))
    found = ask(operations.triage.match, pasted)
    told = "\n\n".join(map(_told, found.matches)) or "No stored job has this failure."
    print_result(found, told, json=json)


def _reduction_of(farm: Farm, run: int, cell: int | None, budget: str | None) -> int:
    from farm.records.triage import REDUCE_SECONDS

    allowed = _seconds(budget, REDUCE_SECONDS)
    if cell is None and budget is None and farm.ask(operations.results.report, run).kind == "reduce":
        return farm.ask(operations.runs.resume, run).run
    return farm.ask(operations.triage.reduce, run, cell, allowed).run


def _seconds(budget: str | None, default: float) -> float:
    from farm.job.read.values import seconds

    try:
        return default if budget is None else seconds(budget)
    except ValueError as error:
        raise records.InputError(f"--budget: {str(error).replace('a timeout', 'it')}") from None


def _check_folder(folder: Path) -> None:
    """Only an earlier reduction's files may be replaced: the original is often a `model.xml` too."""
    from farm.report.reduced import MARK

    job = folder / "job.yaml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (job.is_file() and job.read_bytes().startswith(MARK.encode())):
            options.require_empty(folder)
    except OSError as error:
        raise records.InputError(f"-o: cannot use {folder}: {error.strerror}.") from None


def _write_reduced(farm: Farm, run: int, folder: Path) -> None:
    from farm.report.reduced import NAMES

    found = farm.ask(operations.triage.reduced, run)
    if found is None:
        say(f"There is no reduced model, so nothing was written to {folder}.")
        return
    for stale in NAMES.values():
        (folder / stale).unlink(missing_ok=True)
    write_folder(farm, found, folder)
    say(f"Wrote {', '.join([*found.files, *found.texts])} to {folder}.")


def _told(found: "Match") -> str:
    from farm.report.answer.matches import match_statements
    from farm.report.answer.phrases import emulation_note
    from farm.report.answer.triage import tell_workaround
    from farm.report.text import one_line

    lines = [found.message, *map(str, match_statements(found)), *map(tell_workaround, found.workarounds)]
    lines += emulation_note(" ".join(lines))
    title = f"{found.job}, run {found.run}" + (f" ({found.issue})" if found.issue else "")
    return "\n  ".join(map(one_line, [title, *lines]))
