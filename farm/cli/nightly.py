"""Commands for jobs that run on each new nightly build."""

from typing import TYPE_CHECKING, Annotated

import typer

from farm import cli, records
from farm.cli import options
from farm.cli.output import JsonFlag, print_json, print_result, print_table, say
from farm.cli.session import ask, open_farm
from farm.coordinator import operations
from farm.report.gates import FailOn
from farm.report.text import plain

if TYPE_CHECKING:
    from farm.records.nightly import WatchedJob

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Run jobs on each new nightly build.")

_NAME = typer.Argument(metavar="NAME", help="A job's name, from `farm nightly list`.")


@app.command()
@options.grouped
def add(
    given: options.JobOptions,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="CRON", help="When `farm serve` looks for a build, in UTC. Default: 03:00 daily."
        ),
    ] = None,
    releases: Annotated[
        bool, typer.Option("--releases", help="Watch for new releases in place of nightlies.")
    ] = False,
) -> None:
    """Store a job with its files, to run on each new nightly. It replaces its earlier revision."""
    from farm.records.nightly import DEFAULT_SCHEDULE

    with open_farm() as farm:
        loaded = cli.submitting.read_job(given, farm.settings)
        farm.send_files(loaded.paths)
        schedule = DEFAULT_SCHEDULE if at is None else at
        added = farm.ask(operations.nightly.add_watch, loaded.job, schedule, releases)
    for warning in added.warnings:
        say(warning)
    when = f"{added.due:%Y-%m-%d %H:%M} UTC"
    told = f"Added {added.job}. `farm serve` runs it next at {when}; `farm nightly run` does so now."
    print_result(added, plain(told), json=given.json)


@app.command("list")
def list_(json: JsonFlag = False) -> None:
    """List the jobs, each with the night that says how it is."""
    watches = ask(operations.nightly.list_watches)
    if json:
        print_json({"jobs": watches})
    elif not watches:
        print("No job runs nightly. Add one with `farm nightly add job.yaml`.")
    else:
        print_table(
            ("job", "watches", "at", "next (UTC)", "last night", "status", "version", "run"),
            map(_row, watches),
        )


def _row(watch: "WatchedJob") -> tuple[object, ...]:
    row = (watch.job, "releases" if watch.releases else "nightlies", watch.at, f"{watch.due:%m-%d %H:%M}")
    if last := watch.standing:
        return *row, f"{last.started:%m-%d}", last.status.words, last.version, last.run
    return row


@app.command()
def remove(name: Annotated[str, _NAME]) -> None:
    """Stop running a job, and forget its reports. Its runs stay."""
    ask(operations.nightly.remove_watch, plain(name))
    print(plain(f"Removed {name}."))


@app.command()
def run(
    name: Annotated[str | None, _NAME] = None,
    junit: options.JunitPath = None,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(
            case_sensitive=False, help="Exit 1 on a new regression, or on any failure of the build."
        ),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Run every job, or one, on the newest build unless that has been done, and print the reports."""
    from farm.report.nightly import night_exit_code, render_night, render_nights_junit

    with open_farm() as farm:
        names = (
            [one.job for one in farm.ask(operations.nightly.list_watches)] if name is None else [plain(name)]
        )
        if not names:
            raise records.InputError("no job runs nightly. Add one with `farm nightly add job.yaml`.")
        begun = [farm.ask(operations.nightly.begin_night, job) for job in names]
        for started in filter(None, [night.run for night in begun]):
            farm.drive(started)
        closed = []
        for night in begun:
            if night.run:
                cli.following.follow(farm, night.run)
            closed.append(farm.ask(operations.nightly.close_night, night.night))
    for warning in closed[-1].warnings:
        say(warning)
    nights = [one.night for one in closed]
    if junit:
        junit.write_text(render_nights_junit(nights), encoding="utf-8")
    print_result({"nights": nights}, "\n\n".join(map(render_night, nights)), json=json)
    raise typer.Exit(night_exit_code(nights, fail_on))
