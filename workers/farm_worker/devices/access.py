"""What a process needs to reach one device through one driver."""

from pathlib import Path

from farm.packages.cache_layout import write_whole
from farm.records.base import Record, digest_of
from farm.records.errors import LabError
from farm.records.hosts import DeviceKind, Plugin, Target
from farm.records.settings import Settings
from farm_worker.devices.drivers import InstalledDriver, installed_drivers


class Access(Record):
    plugin: Plugin
    env: dict[str, str] = {}
    config: dict[str, str] = {}
    """Compile properties that select the device."""
    reads: tuple[Path, ...] = ()
    """Folders that a sandbox must show, beyond the system's."""
    nodes: tuple[Path, ...] = ()
    pci: str | None = None
    uuid: str | None = None
    """32 hex digits, as OpenVINO's DEVICE_UUID prints them."""
    driver_libraries: tuple[Path, ...] = ()
    """Those that may serve the repro's calls."""


def target_driver(settings: Settings, target: Target) -> InstalledDriver:
    wanted = target.driver
    if wanted is None:
        raise LabError(f"No driver was chosen for {target.device}. Submit the job again.")
    drivers = installed_drivers(settings, "NPU" if target.kind is DeviceKind.NPU else "GPU")
    named = [one for one in drivers if one.driver.name == wanted.name]
    installed = max(named, key=lambda one: one.driver == wanted, default=None)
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


def access_through(settings: Settings, installed: InstalledDriver) -> Access:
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
        driver_libraries=installed.libraries,
    )
