"""Commands that run a lab."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli.output import JsonFlag, print_json, print_table, say

if TYPE_CHECKING:
    from farm.records.lab import WorkerStatus
    from farm.records.settings import Settings

app = typer.Typer(no_args_is_help=True, help="See the workers and the queue; take machines out of service.")

WorkerName = Annotated[str, typer.Argument(metavar="WORKER", help="From `farm lab status`.")]
Reason = Annotated[str, typer.Option(help="Shown to everyone who waits for it.")]
_DEVICE = typer.Argument(metavar="DEVICE", help="Its name, or its PCI address.")
_YEAR = 365 * 86400


def serve(
    host: Annotated[str, typer.Option(help="Beyond loopback, every request needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    lease: Annotated[
        int, typer.Option(min=1, max=_YEAR, metavar="SECONDS", help="After this silence, attempts are lost.")
    ] = 30,
    patience: Annotated[
        int,
        typer.Option(min=1, max=_YEAR, metavar="SECONDS", help="How long cells wait for an offline device."),
    ] = 3600,
) -> None:
    """Run the coordinator, with its dashboard and API. Without FARM_BROKER_URL it runs cells itself."""
    from datetime import timedelta

    from farm.coordinator.coordinator import Coordinator
    from farm.coordinator.embedded import EmbeddedFleet
    from farm.coordinator.fleet import Fleet
    from farm.coordinator.lab.fleet import LabFleet
    from farm.records.settings import read_settings
    from farm_web.server import listen, run_server

    def make_fleet(coordinator: Coordinator) -> Fleet:
        if not coordinator.settings.broker_url:
            return EmbeddedFleet(coordinator)
        return LabFleet(coordinator, lease=timedelta(seconds=lease), patience=timedelta(seconds=patience))

    _log_to_stderr()
    settings = read_settings()
    with listen(host, port) as listener:
        if not settings.broker_url:
            _check_sandbox(settings, listener.getsockname()[0])
        with Coordinator(settings, make_fleet, serving=True) as coordinator:
            run_server(coordinator, listener)


def worker(
    device: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Offer only these, such as cpu,gpu.")
    ] = None,
    slots: Annotated[
        int | None,
        typer.Option(min=1, max=4096, help="Cells at once on the CPU. Default: one a core, with 2 GiB each."),
    ] = None,
    no_network: Annotated[
        bool, typer.Option("--no-network", help="Take no job with `network: true`.")
    ] = False,
    no_indexes: Annotated[bool, typer.Option("--no-indexes", help="Take no job with `indexes`.")] = False,
) -> None:
    """Run cells for the coordinator at FARM_URL, as the worker that FARM_TOKEN names."""
    from farm.records.errors import InputError
    from farm.records.settings import read_settings
    from farm_worker.lab.agent import Agent
    from farm_worker.lab.offer import Offer, offered_host

    settings = read_settings()
    if not settings.url or not settings.token:
        raise InputError(
            "a worker needs FARM_URL, the coordinator's address, and FARM_TOKEN, "
            "which `farm token create NAME --role worker` prints there."
        )
    _log_to_stderr()
    host = offered_host(settings, Offer(tuple(device or ()), slots, not no_network, not no_indexes))
    with suppress(KeyboardInterrupt), closing(Agent(settings, host)) as agent:
        agent.run()


@app.command()
def status(json: JsonFlag = False) -> None:
    """Show each worker, what it runs, and what waits."""
    from farm.cli.lab_json import worker_json
    from farm.cli.session import open_farm
    from farm.coordinator.operations.lab import lab_status

    with open_farm() as farm:
        found = farm.ask(lab_status)
    if json:
        print_json({"workers": [worker_json(one) for one in found.workers], "queue": found.queue})
        return
    _print_workers(*found.workers)
    if found.queue:
        print()
        rows = ((one.run, one.job, one.attempts, one.reason) for one in found.queue)
        print_table(("run", "job", "queued", "reason"), rows)


@app.command()
def drain(worker: WorkerName, reason: Reason = "", json: JsonFlag = False) -> None:
    """Let a worker finish what it runs, and give it no more."""
    from farm.cli.session import open_farm
    from farm.coordinator.operations import lab

    with open_farm() as farm:
        _show(farm.ask(lab.drain, worker, reason), json)


@app.command()
def offline(
    worker: WorkerName, device: Annotated[str, _DEVICE], reason: Reason = "", json: JsonFlag = False
) -> None:
    """Give a device no more work."""
    from farm.cli.session import open_farm
    from farm.coordinator.operations import lab

    with open_farm() as farm:
        _show(farm.ask(lab.take_offline, worker, device, reason), json)


@app.command()
def online(worker: WorkerName, device: Annotated[str | None, _DEVICE] = None, json: JsonFlag = False) -> None:
    """End a worker's drain or, given a device, put that back in service."""
    from farm.cli.session import open_farm
    from farm.coordinator.operations import lab

    with open_farm() as farm:
        _show(farm.ask(lab.bring_online, worker, device), json)


def _check_sandbox(settings: "Settings", address: str) -> None:
    from ipaddress import ip_address

    from farm.records.errors import InputError
    from farm_worker.sandbox import sandbox_problem

    if not (problem := sandbox_problem(settings)):
        return
    if settings.sandbox and (settings.public_url or not ip_address(address).is_loopback):
        raise InputError(
            "beyond loopback or behind a proxy, `farm serve` with no broker runs other people's code, "
            f"and it has no sandbox here: {problem}. "
            "`farm doctor` says how to mend that. To run without one, set FARM_SANDBOX=off."
        )
    say(f"This server runs repros without a sandbox, with all your rights: {problem}. See `farm doctor`.")


def _show(worker: "WorkerStatus", json: bool) -> None:
    from farm.cli.lab_json import worker_json

    if json:
        print_json(worker_json(worker))
    else:
        _print_workers(worker)


def _print_workers(*workers: "WorkerStatus") -> None:
    if not workers:
        print("No worker has joined yet. `farm worker` starts one.")
        return
    print_table(
        ("worker", "device", "state", "running"),
        (
            (
                worker.host.name,
                f"{one.device.name} ({one.device.id})" if one.device.exclusive else one.device.name,
                f"{one.state}: {one.reason}" if one.reason else one.state,
                ", ".join(f"{cell.version} of run {cell.run}" for cell in one.running),
            )
            for worker in workers
            for one in worker.devices
        ),
    )


def _log_to_stderr() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("farm").setLevel(logging.INFO)
