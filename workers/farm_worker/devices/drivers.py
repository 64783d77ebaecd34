"""The drivers on this machine: the system's, and those added beside it."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from farm.packages.cache_layout import recall, remember
from farm.records.base import Record, digest_of
from farm.records.files import describe_file
from farm.records.hosts import SYSTEM_DRIVER, Driver
from farm.records.settings import Settings
from farm_worker.devices.probe_cache import note_path, stamp

Plugin = Literal["GPU", "NPU"]

OPENCL_LIBRARY = "libigdrcl.so"
GPU_LIBRARIES = {
    OPENCL_LIBRARY: "libze_intel_gpu.so.1",
    # Since 24.35, Gen8 to Gen11 have packages of their own, which can be installed beside the current ones.
    "libigdrcl_legacy1.so": "libze_intel_gpu_legacy1.so.1",
}
"""Each OpenCL library, with the Level Zero library that goes with it."""
NPU_LIBRARIES = ("libze_intel_npu.so.1", "libze_intel_vpu.so.1")
MANIFEST = "driver.json"
UNKNOWN_VERSION = "unknown"

SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")
SYSTEM_LIBRARIES = tuple(
    map(Path, ("/usr/local/lib", "/usr/local/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"))
)
_COMPANIONS: dict[Plugin, tuple[str, ...]] = {
    "GPU": ("libigc.", "libigdfcl.", "libigdgmm.", "libiga64.", "libopencl-clang"),
    "NPU": ("libnpu_driver_compiler.", "libvpux_driver_compiler."),
}


class InstalledDriver(Record):
    driver: Driver
    plugin: Plugin
    library: Path
    """An added driver has all its libraries in this one's folder."""
    reported: str | None = None
    """The version that an added driver gave for itself, if it had a device to give it on."""

    @property
    def added(self) -> bool:
        return self.driver.name != SYSTEM_DRIVER

    @property
    def level_zero(self) -> Path | None:
        """A GPU driver may come without it."""
        if self.plugin == "NPU":
            return self.library
        return find_library([GPU_LIBRARIES[self.library.name]], self.library.parent if self.added else None)

    @property
    def libraries(self) -> tuple[Path, ...]:
        """Those that may serve a repro's calls: for a GPU, OpenCL's and Level Zero's."""
        return tuple(dict.fromkeys(filter(None, (self.library, self.level_zero))))

    def variables(self, vendors: Path) -> dict[str, str]:
        """Make a process load this driver and no other. `vendors` holds an .icd file that names it."""
        # Left to itself, Level Zero's loader takes every driver that it finds. Recent ones look only where
        # /etc/ld.so.conf says, which a sandbox does not show.
        variables = {"ZE_ENABLE_ALT_DRIVERS": str(self.level_zero or os.devnull)}
        if self.plugin == "GPU":
            variables |= {"OCL_ICD_VENDORS": str(vendors), "NEO_CACHE_PERSISTENT": "0"}
        if self.added:
            variables["LD_LIBRARY_PATH"] = str(self.library.parent)
            if self.level_zero is None:
                # From Nova Lake-S, OpenCL hands its calls to Level Zero, and would find the system's.
                variables["EnableLEO"] = "0"
        return variables

    @property
    def icd(self) -> bytes:
        return os.fsencode(self.library) + b"\n"


def drivers_folder(settings: Settings) -> Path:
    return settings.home / "drivers"


def installed_drivers(settings: Settings, plugin: Plugin) -> list[InstalledDriver]:
    """The system's first, then the added ones by name. A system may have a current and a legacy one."""
    if plugin == "GPU":
        libraries = [find_library(_registered_with_opencl(name)) for name in GPU_LIBRARIES]
    else:
        libraries = [find_library(NPU_LIBRARIES)]
    own = [_system_driver(settings, plugin, library) for library in libraries if library]
    return [*own, *(one for one in added_drivers(settings) if one.plugin == plugin)]


def one_of_each_name(drivers: Iterable[Driver]) -> tuple[Driver, ...]:
    """For one device. If both of the system's drivers know it, `system` means the current one."""
    first: dict[str, Driver] = {}
    for driver in drivers:
        first.setdefault(driver.name, driver)
    return tuple(first.values())


def added_drivers(settings: Settings) -> list[InstalledDriver]:
    # Folders that start with a dot are on their way in or out.
    manifests = sorted(drivers_folder(settings).glob(f"[!.]*/{MANIFEST}"))
    return [
        # A manifest holds only the library's name, so that FARM_HOME can be moved.
        one.replace(library=manifest.parent / one.library)
        for manifest in manifests
        if (one := recall(manifest, InstalledDriver)) and (manifest.parent / one.library).exists()
    ]


def _system_driver(settings: Settings, plugin: Plugin, library: Path) -> InstalledDriver:
    unknown = Driver(name=SYSTEM_DRIVER, version=UNKNOWN_VERSION)
    installed = InstalledDriver(driver=unknown, plugin=plugin, library=library)
    files = [*installed.libraries, *_system_companions(plugin)]
    note = note_path(settings, "system driver", [stamp(file) for file in files])
    driver = recall(note, Driver)
    if driver is None:
        driver = unknown.replace(version=_package_version(library), fingerprint=fingerprint(files))
        remember(note, driver)
    return installed.replace(driver=driver)


def fingerprint(files: Iterable[Path]) -> str:
    digests = [describe_file(path).sha256 for path in {file.resolve() for file in files}]
    return digest_of(" ".join(sorted(digests)))[:12]


def _registered_with_opencl(name: str) -> list[str]:
    icds = [icd for icd in sorted(SYSTEM_VENDORS.glob("*.icd")) if os.access(icd, os.R_OK)]
    libraries = [os.fsdecode(icd.read_bytes()).strip() for icd in icds]
    return [library for library in libraries if Path(library).name == name]


def find_library(names: Iterable[str], within: Path | None = None) -> Path | None:
    """Among the system's, unless a folder is given. An absolute path stands for itself."""
    paths = (folder / name for name in names for folder in ([within] if within else SYSTEM_LIBRARIES))
    return next((path for path in paths if path.is_file()), None)


def _system_companions(plugin: Plugin) -> list[Path]:
    folders = [folder for folder in SYSTEM_LIBRARIES if folder.is_dir()]
    prefixes = _COMPANIONS[plugin]
    paths = (folder / name for folder in folders for name in os.listdir(folder) if name.startswith(prefixes))
    return sorted(path for path in paths if path.is_file())


def _package_version(library: Path) -> str:
    path = str(library.resolve())
    if owner := _query("dpkg-query", "--search", path).partition(": ")[0]:
        return _query("dpkg-query", "--show", "--showformat=${Version}", owner) or UNKNOWN_VERSION
    return _query("rpm", "--query", "--queryformat=%{VERSION}-%{RELEASE}", "--file", path) or UNKNOWN_VERSION


def _query(program: str, *arguments: str) -> str:
    if shutil.which(program) is None:
        return ""
    done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace")
    return "" if done.returncode else done.stdout.strip()
