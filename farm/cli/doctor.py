"""`farm doctor`."""

from typing import TYPE_CHECKING

import typer

from farm.cli.output import JsonFlag, print_json
from farm.cli.session import ask
from farm.report.text import plain

if TYPE_CHECKING:
    from farm.records.settings import Settings
    from farm_worker.doctor import DoctorCheck


def doctor(json: JsonFlag = False) -> None:
    """Say what this machine lacks, and how to mend it."""
    from farm.records.errors import LabError
    from farm.records.settings import read_settings
    from farm_worker.doctor import Health, examine

    settings = read_settings()
    checks = [*examine(settings), _index(settings), *([_coordinator()] if settings.url else [])]
    healthy = all(check.state is not Health.FAULT for check in checks)
    if json:
        print_json({"ok": healthy, "checks": checks})
    else:
        _print_checks(checks)
    if not healthy:
        raise typer.Exit(LabError.exit_code)


def _print_checks(checks: list["DoctorCheck"]) -> None:
    # Not a table: folding would break the commands that are there to be copied.
    width = max(len(check.name) for check in checks)
    for check in checks:
        print(plain(f"{check.state:<7}  {check.name:<{width}}  {check.detail}"))
        if check.fix:
            print(plain(f"{'':<7}  {'to mend:':>{width}}  {check.fix}"))


def _index(settings: "Settings") -> "DoctorCheck":
    from farm.packages.catalogue import IndexCatalogue
    from farm.records.errors import FarmError
    from farm_worker.doctor import DoctorCheck, fault, warning

    fix = "pip config set global.index-url URL  # or check the network and HTTPS_PROXY"
    catalogue = IndexCatalogue(settings)
    catalogue.refresh()
    try:
        releases = catalogue.releases()
    except (FarmError, OSError) as error:
        return fault("package index", str(error), fix)
    if catalogue.warnings:
        return warning("package index", " ".join(catalogue.warnings), fix)
    if not releases:
        return fault("package index", "it has no OpenVINO release for this machine", fix)
    return DoctorCheck(name="package index", detail=f"{len(releases)} OpenVINO releases")


def _coordinator() -> "DoctorCheck":
    from farm.coordinator.operations.lab import list_hosts
    from farm.records.errors import FarmError
    from farm_worker.doctor import DoctorCheck, fault

    try:
        hosts = ask(list_hosts)
    except (FarmError, OSError) as error:
        return fault(
            "coordinator", str(error), "export FARM_URL=... FARM_TOKEN=...  # or unset them to work here"
        )
    return DoctorCheck(
        name="coordinator", detail=f"{sum(host.online for host in hosts)} of {len(hosts)} hosts online"
    )
