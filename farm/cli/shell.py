"""`farm rerun --shell`: a cell's files and environment on this machine, to try things by hand."""

from farm.cli.session import Farm
from farm.records.errors import InputError
from farm.records.report import CellDetail
from farm_worker import shell
from farm_worker.host import describe_host


def open_shell(farm: Farm, detail: CellDetail) -> int:
    setup = detail.setup
    if setup is None:
        raise InputError(f"cell {detail.cell.id} had nothing to run: {detail.cell.reason}")
    wanted = setup.target
    host = describe_host(farm.settings, virtual=[wanted.device] if wanted.virtual else [])
    for device in host.devices:
        for target in host.targets(device):
            if (target.device, target.driver) == (wanted.device, wanted.driver):
                return shell.open_shell(farm.settings, host, setup, device.id, farm.fetch_file)
    driver = f" with driver {wanted.driver.version}" if wanted.driver else ""
    where = detail.cell.host or "one that has"
    raise InputError(f"this machine has no {wanted.device}{driver}. Run the command on {where}.")
