"""Commands about the farm's machines."""

from typing import Annotated

import typer

from farm.cli.output import JsonFlag, print_json, print_table


def devices(json: JsonFlag = False) -> None:
    """List the devices that a job can name."""
    from farm.cli.session import open_farm
    from farm.coordinator.operations.lab import list_hosts

    with open_farm() as farm:
        found = [(host, device) for host in farm.ask(list_hosts) for device in host.devices]
    if json:
        print_json(
            {"devices": [{**dict(one), "host": host.name, "online": host.online} for host, one in found]}
        )
        return
    print_table(
        ("device", "what it is", "drivers", "host"),
        (
            (
                device.name,
                device.title,
                ", ".join(driver.name for driver in device.drivers),
                host.name if host.online else f"{host.name} (offline)",
            )
            for host, device in found
        ),
    )
    if any(device.virtual for _, device in found):
        print("\nA virtual GPU compiles kernels but never runs them.")


def clean(
    everything: Annotated[
        bool, typer.Option("--all", help="Remove every environment that is not in use.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Free disk space in this machine's cache. Results stay."""
    from farm_worker.environments import Environments
    from rich.filesize import decimal

    from farm.records.settings import read_settings

    freed = Environments(read_settings()).clean(everything)
    if json:
        print_json({"freed": freed})
    else:
        print(f"Freed {decimal(freed)}.")
