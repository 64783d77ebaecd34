"""Adding and removing drivers. A driver is there whole or not at all, and the system is left alone."""

import errno
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from farm.records.errors import InputError, NotFoundError
from farm.records.hosts import SYSTEM_DRIVER, Driver
from farm.records.settings import Settings
from farm_worker.devices import drivers
from farm_worker.devices.drivers import InstalledDriver, Plugin
from farm_worker.devices.physical import reported_version
from farm_worker.devices.unpacking import gather_libraries
from farm_worker.devices.virtual import VIRTUAL_GPUS, try_virtual_gpus

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}")
_RESERVED = (SYSTEM_DRIVER, "all")
_COMPILER = ("libigc.so", "libigdfcl.so")


def add_driver(settings: Settings, name: str, sources: Sequence[Path]) -> InstalledDriver:
    folder = _folder_of(settings, name)
    require_free_name(settings, name)
    if re.search(r"[:;$]", str(folder)):
        raise InputError(
            f"{folder}: LD_LIBRARY_PATH cannot hold a path with : ; or $. Choose another FARM_HOME."
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".adding-") as work:
        draft = Path(work, name)
        draft.mkdir()
        installed = _prepare(settings, name, sources, draft)
        library = Path(installed.library.name)
        (draft / drivers.MANIFEST).write_text(installed.replace(library=library).model_dump_json())
        try:
            draft.rename(folder)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                raise _taken(name) from None
            raise
    return installed.replace(library=folder / library)


def require_free_name(settings: Settings, name: str) -> None:
    """Jobs match names in any letter case."""
    if any(other.name.lower() == name.lower() for other in drivers.drivers_folder(settings).glob("*")):
        raise _taken(name)


def _taken(name: str) -> InputError:
    return InputError(f'A driver is named "{name}" already. `farm drivers remove {name}` frees that name.')


def remove_driver(settings: Settings, name: str) -> None:
    folder = _folder_of(settings, name)
    if not folder.exists():
        raise NotFoundError(f'No driver named "{name}" was added on this machine. `farm drivers` lists them.')
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".removing-") as work:
        folder.rename(Path(work, name))


def _folder_of(settings: Settings, name: str) -> Path:
    if name.lower() in _RESERVED:
        raise InputError(
            f'"{name}" has a meaning of its own in jobs. Name a driver by its version, such as 24.39.'
        )
    if not _NAME.fullmatch(name) or ".." in name:
        raise InputError(
            f"{name[:80]!r} cannot name a driver. Use up to 64 letters, digits and . _ + -, such as 24.39."
        )
    return drivers.drivers_folder(settings) / name


def _prepare(settings: Settings, name: str, sources: Sequence[Path], folder: Path) -> InstalledDriver:
    version = gather_libraries(sources, folder)
    plugin, library = _find_driver(folder)
    driver = Driver(
        name=name, version=drivers.UNKNOWN_VERSION, fingerprint=drivers.fingerprint(folder.iterdir())
    )
    installed = InstalledDriver(driver=driver, plugin=plugin, library=library)
    _check_libraries(installed)
    reported = _ask_version(settings, installed) if plugin == "GPU" else None
    driver = driver.replace(version=version or reported or drivers.UNKNOWN_VERSION)
    return installed.replace(driver=driver, reported=reported)


def _find_driver(folder: Path) -> tuple[Plugin, Path]:
    gpus = [folder / name for name in drivers.GPU_LIBRARIES if (folder / name).exists()]
    npu = drivers.find_library(drivers.NPU_LIBRARIES, folder)
    if npu and gpus:
        raise InputError("These hold both a GPU driver and an NPU driver. Add each under a name of its own.")
    if gpus[1:]:
        raise InputError("These hold both a current and a legacy driver. Add each under a name of its own.")
    if npu:
        return "NPU", npu
    if gpus:
        return "GPU", gpus[0]
    raise InputError(
        f"There is no Intel driver in these: no {drivers.OPENCL_LIBRARY} or {drivers.NPU_LIBRARIES[0]}. "
        "Include the package intel-opencl-icd for a GPU, or intel-level-zero-npu for an NPU."
    )


def _check_libraries(installed: InstalledDriver) -> None:
    loaded, missing = list(installed.libraries), set()
    # The driver opens its compiler by name, and would take the system's without a word.
    for part in _COMPILER if installed.plugin == "GPU" else ():
        found = sorted(installed.library.parent.glob(f"{part}*"))
        loaded += found[:1]
        missing |= set() if found else {part}
    for path in loaded:
        missing |= _unmet_needs(path)
    if missing:
        raise InputError(
            f"This driver lacks libraries: {', '.join(sorted(missing))}. "
            "Add it again together with the packages that hold them, from the same release."
        )


def _unmet_needs(library: Path) -> set[str]:
    variables = {"LD_LIBRARY_PATH": str(library.parent), "LC_ALL": "C"}
    done = subprocess.run(["ldd", library], env=variables, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(
            f"{library.name} is not a library that this machine can load. Use the amd64 packages."
        )
    if too_new := re.search(r"version `((?:GLIBC|CXXABI)\S+)' not found", done.stdout + done.stderr):
        raise InputError(
            f"{library.name} needs {too_new[1]}, which this system lacks. "
            "Use packages built for an older system."
        )
    return set(re.findall(r"(\S+) => not found", done.stdout))


def _ask_version(settings: Settings, installed: InstalledDriver) -> str | None:
    """A driver tells its version only as a property of a device."""
    trials = try_virtual_gpus(settings, list(VIRTUAL_GPUS.values()), [installed])
    versions = (gpu.driver_version for trial in trials for gpu in trial.answer.gpus)
    return next(versions, None) or reported_version(settings, installed)
