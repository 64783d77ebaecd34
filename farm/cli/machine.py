"""Commands about the farm's machines."""

from typing import Annotated

import typer

import farm_worker
from farm import cli, records
from farm.cli.output import JsonFlag, print_json, print_table, say
from farm.cli.session import ask
from farm.coordinator import operations
from farm.report.text import counted


def devices(json: JsonFlag = False) -> None:
    """List the devices that a job can name."""
    from farm.records.modes import Mode
    from farm.report.answer.phrases import EMULATED_MEANS

    found = [
        (worker.host, one) for worker in ask(operations.lab.lab_status).workers for one in worker.devices
    ]
    if json:
        print_json({"devices": [cli.lab_json.device_json(host.name, one) for host, one in found]})
        return
    rows = []
    for host, one in found:
        drivers = ", ".join(driver.name for driver in one.device.drivers)
        rows.append((one.device.name, one.device.title, drivers, host.name, one.condition))
    print_table(("device", "what it is", "drivers", "host", "state"), rows)
    if not all(one.device.mode.runs_kernels for _, one in found):
        print("\nA virtual GPU or NPU compiles models but never runs them.")
    if any(one.device.mode is Mode.EMULATED for _, one in found):
        print(f"On an emulated GPU, {EMULATED_MEANS}.")


def clean(
    everything: Annotated[
        bool,
        typer.Option(
            "--all", help="Remove downloads, builds, the emulator and every environment, unless in use."
        ),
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

    from farm.client.fetching import remove_fetched
    from farm.coordinator.coordinator import Coordinator
    from farm.packages.commit_builds import remove_commit_builds
    from farm.records.files import Pruned
    from farm.records.private import close_to_others

    settings = records.read_settings()
    close_to_others(settings)
    if adopt:
        with Coordinator(settings, adopt=True) as coordinator:
            store = coordinator.store
            say(f"The files in {store.files.root} now belong to the database {store.database.name}.")
    pruned = Pruned(files=0, freed=0) if older_than is None else ask(operations.storage.prune, older_than)
    freed = pruned.freed + _archive_nightlies(settings) + farm_worker.Environments(settings).clean(everything)
    if everything:
        freed += farm_worker.EmulatorRuntime(settings).remove()
        freed += remove_fetched(settings.cache) + remove_commit_builds(settings.cache)
    if json:
        print_json({"freed": freed, "pruned": pruned.files})
        return
    if older_than is not None:
        print(f"Pruned {counted(pruned.files, 'stored file')}.")
    print(f"Freed {decimal(freed)}.")


def _archive_nightlies(settings: "records.Settings") -> int:
    """Archives those that results need, before the cache is cleaned. Returns the bytes freed of others."""
    from farm.coordinator.coordinator import Coordinator

    if not (settings.home / "files").is_dir():  # A worker's home, or that of a lab's user.
        return 0
    try:
        with Coordinator(settings) as coordinator:
            coordinator.archiver.catch_up()
            return coordinator.archiver.release()
    except records.FarmError as error:
        # A full disk stops the database, and is why the cache is being cleaned.
        say(f"Only the cache is cleaned: {error}")
        return 0
