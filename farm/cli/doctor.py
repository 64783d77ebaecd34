"""`farm doctor`."""

from typing import TYPE_CHECKING

import typer

from farm import records
from farm.cli.output import JsonFlag, print_json
from farm.cli.session import ask
from farm.coordinator import operations
from farm.report.text import plain

if TYPE_CHECKING:
    from farm_worker.doctor import DoctorCheck


def doctor(json: JsonFlag = False) -> None:
    """Say what this machine lacks, and how to mend it."""
    from farm_worker.doctor import Health, examine

    settings = records.read_settings()
    checks = [*examine(settings), _index(settings), *([_coordinator()] if settings.url else [])]
    healthy = all(check.state is not Health.FAULT for check in checks)
    if json:
        print_json({"ok": healthy, "checks": checks})
    else:
        # Not a table: folding would break the commands that are there to be copied.
        width = max(len(check.name) for check in checks)
        for check in checks:
            print(plain(f"{check.state:<7}  {check.name:<{width}}  {check.detail}"))
            if check.fix:
                print(plain(f"{'':<7}  {'to mend:':>{width}}  {check.fix}"))
    if not healthy:
        raise typer.Exit(records.LabError.exit_code)


def _index(settings: "records.Settings") -> "DoctorCheck":
    from farm.packages.catalogue import IndexCatalogue
    from farm_worker.doctor import fault, ok, warning

    fix = "pip config set global.index-url URL  # or check the network and HTTPS_PROXY"
    catalogue = IndexCatalogue(settings)
    catalogue.refresh()
    try:
        releases = catalogue.releases()
    except (records.FarmError, OSError) as error:
        return fault("package index", str(error), fix)
    if catalogue.warnings:
        return warning("package index", " ".join(catalogue.warnings), fix)
    if not releases:
        return fault("package index", "it has no OpenVINO release for this machine", fix)
    return ok("package index", f"{len(releases)} OpenVINO releases")


def _coordinator() -> "DoctorCheck":
    from farm_worker.doctor import fault, ok

    try:
        hosts = ask(operations.lab.list_hosts)
    except (records.FarmError, OSError) as error:
        fix = "export FARM_URL=... FARM_TOKEN=...  # or unset them to work here"
        return fault("coordinator", str(error), fix)
    online = sum(host.online for host in hosts)
    return ok("coordinator", f"{online} of {len(hosts)} hosts online")
