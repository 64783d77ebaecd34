"""Commands about the farm's machines."""

from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli.output import JsonFlag, print_json, print_table, say
from farm.cli.session import ask

if TYPE_CHECKING:
    from farm.records.settings import Settings


def devices(json: JsonFlag = False) -> None:
    """List the devices that a job can name."""
    from farm.cli.lab_json import device_json
    from farm.coordinator.operations.lab import lab_status

    found = [(worker.host, one) for worker in ask(lab_status).workers for one in worker.devices]
    if json:
        print_json({"devices": [device_json(host.name, one) for host, one in found]})
        return
    print_table(
        ("device", "what it is", "drivers", "host", "state"),
        (
            (
                one.device.name,
                one.device.title,
                ", ".join(driver.name for driver in one.device.drivers),
                host.name,
                f"{one.state}: {one.reason}" if one.reason else one.state,
            )
            for host, one in found
        ),
    )
    if not all(one.device.mode.runs_kernels for _, one in found):
        print("\nA virtual GPU compiles kernels but never runs them.")


def clean(
    everything: Annotated[
        bool, typer.Option("--all", help="Remove every environment that is not in use.")
    ] = False,
    older_than: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=36_500,
            metavar="DAYS",
            help="Also prune the logs and files of runs that ended so long ago.",
        ),
    ] = None,
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Give the stored files in FARM_HOME to this database for good.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Free disk space in this machine's cache. Verdicts stay, and so do the nightlies that they rest on."""
    from rich.filesize import decimal

    from farm.coordinator.operations.storage import prune
    from farm.records.files import Pruned
    from farm.records.private import close_to_others
    from farm.records.settings import read_settings
    from farm.report.text import counted
    from farm_worker import Environments

    settings = read_settings()
    close_to_others(settings)
    if adopt:
        _adopt(settings)
    pruned = Pruned(files=0, freed=0) if older_than is None else ask(prune, older_than)
    freed = pruned.freed + _archive_nightlies(settings) + Environments(settings).clean(everything)
    if json:
        print_json({"freed": freed, "pruned": pruned.files})
        return
    if older_than is not None:
        print(f"Pruned {counted(pruned.files, 'stored file')}.")
    print(f"Freed {decimal(freed)}.")


def _adopt(settings: "Settings") -> None:
    from farm.coordinator.coordinator import Coordinator

    with Coordinator(settings, adopt=True) as coordinator:
        store = coordinator.store
        say(f"The files in {store.files.root} now belong to the database {store.database.name}.")


def _archive_nightlies(settings: "Settings") -> int:
    """Archives those that results need, before the cache is cleaned. Returns the bytes freed of others."""
    from farm.coordinator.coordinator import Coordinator
    from farm.records.errors import FarmError

    if not (settings.home / "files").is_dir():  # A worker's home, or that of a lab's user.
        return 0
    try:
        with Coordinator(settings) as coordinator:
            coordinator.archiver.catch_up()
            return coordinator.archiver.release()
    except FarmError as error:  # A full disk stops the database, and is why the cache is being cleaned.
        say(f"Only the cache is cleaned: {error}")
        return 0
