"""What a process needs to reach one device through one driver."""

from pathlib import Path
from typing import Literal

from farm.packages.cache_layout import write_whole
from farm.records.base import Record, digest_of
from farm.records.errors import LabError
from farm.records.hosts import DeviceKind, Target
from farm.records.settings import Settings
from farm_worker.devices.cards import find_card, find_cards
from farm_worker.devices.drivers import InstalledDriver, installed_drivers
from farm_worker.devices.physical import sight
from farm_worker.devices.virtual import VIRTUAL_GPUS

CPU_ID = "cpu"


class Access(Record):
    plugin: Literal["CPU", "GPU", "NPU"]
    env: dict[str, str] = {}
    reads: tuple[Path, ...] = ()
    """Folders that a sandbox must show, beyond the system's."""
    nodes: tuple[Path, ...] = ()
    pci: str | None = None
    uuid: str | None = None
    """32 hex digits, as OpenVINO's DEVICE_UUID prints them."""
    driver_library: Path | None = None
    """The library that should get loaded, with links resolved as in /proc/self/maps."""


def is_present(device_id: str) -> bool:
    if device_id == CPU_ID or device_id in VIRTUAL_GPUS:
        return True
    card = find_card(device_id)
    return card is not None and card.usable


def access_to(settings: Settings, device_id: str, target: Target) -> Access:
    if target.kind is DeviceKind.CPU:
        return Access(plugin="CPU")
    installed = _installed_driver(settings, target)
    access = _through(settings, installed)
    if gpu := VIRTUAL_GPUS.get(device_id):
        return access.model_copy(update={"env": access.env | gpu.variables})

    cards = [card for card in find_cards() if card.usable and card.plugin == installed.plugin]
    card = next((card for card in cards if card.pci == device_id), None)
    if card is None:
        raise LabError(
            f"{target.device} at {device_id} has vanished. `farm doctor` on its machine says more."
        )
    nodes = tuple(one.node for one in ([card] if settings.sandbox else cards))
    access = access.model_copy(update={"pci": card.pci, "nodes": nodes})
    if card.plugin == "NPU":
        return access
    sighting = sight(settings, installed, card, cards)
    if sighting is None:
        raise LabError(
            f'The driver "{installed.driver.name}" no longer lists {target.device} at {device_id}. '
            "`farm doctor` on its machine says more."
        )
    # The driver numbers the cards that it can open, and a sandbox shows it only this one.
    variables = sighting.variables | ({"ZE_AFFINITY_MASK": "0"} if settings.sandbox else {})
    return access.model_copy(update={"env": access.env | variables, "uuid": sighting.gpu.uuid})


def _installed_driver(settings: Settings, target: Target) -> InstalledDriver:
    wanted = target.driver
    if wanted is None:
        raise LabError(f"No driver was chosen for {target.device}. Submit the job again.")
    drivers = installed_drivers(settings, "NPU" if target.kind is DeviceKind.NPU else "GPU")
    installed = next((one for one in drivers if one.driver.name == wanted.name), None)
    if installed is None:
        raise LabError(f'The driver "{wanted.name}" is gone. `farm drivers` lists those that are left.')
    found = installed.driver
    if found.version != wanted.version:
        change = f"is now {found.version}, not {wanted.version}"
    elif wanted.fingerprint not in ("", found.fingerprint):
        change = "has other libraries than when the run began"
    else:
        return installed
    raise LabError(
        f'The driver "{wanted.name}" {change}. Restart its worker, if any, and submit the job again.'
    )


def _through(settings: Settings, installed: InstalledDriver) -> Access:
    # Even the system's driver gets a folder of its own, so that no other vendor's GPU becomes GPU.0.
    vendors = settings.cache / "devices" / f"vendors-{digest_of(str(installed.library))}"
    reads = [installed.library.parent] if not installed.library.is_relative_to("/usr/lib") else []
    if installed.plugin == "GPU":
        reads.append(vendors)
        if not (icd := vendors / "intel.icd").exists():
            write_whole(icd, installed.icd)
    return Access(
        plugin=installed.plugin,
        env=installed.variables(vendors),
        reads=tuple(reads),
        driver_library=installed.library.resolve(),
    )
