"""The command that narrows a change to two neighbouring builds."""

from typing import Annotated

import typer

from farm.cli import options
from farm.cli.output import JsonFlag, say
from farm.cli.presentation import Presentation


def bisect(
    job: options.JobPath,
    nightly: Annotated[
        bool, typer.Option("--nightly", help="Go on from two releases to two nightly builds.")
    ] = False,
    parallel: Annotated[
        int, typer.Option(min=1, max=64, metavar="N", help="Try this many builds at once for each change.")
    ] = 1,
    openvino: options.OpenVino = None,
    device: options.Devices = None,
    driver: options.Drivers = None,
    precision: options.Precisions = None,
    name: options.Name = None,
    allow: options.Allow = None,
    dry_run: options.DryRun = False,
    fresh: options.Fresh = False,
    detach: options.Detach = False,
    html: options.HtmlPath = None,
    fail_on: options.FailOnOption = None,
    json: JsonFlag = False,
) -> None:
    """Find the exact build in which a job regressed or was fixed, running as few as it can."""
    from farm.cli.submitting import submit_job
    from farm.records.job import Overrides
    from farm.records.runs import BisectGoal

    overrides = Overrides(openvino=openvino, device=device, driver=driver, precision=precision, name=name)
    goal = BisectGoal(nightly=nightly, parallel=parallel)
    how = Presentation(json=json, html=html, fail_on=fail_on, detach=detach)
    submit_job(job, overrides, allow or [], goal, how, fresh=fresh, dry_run=dry_run)
    if dry_run:
        say("A bisect runs only as many of these cells as it needs.")
