"""Intel's OpenCL runtime for CPUs, on which emulated GPUs run. It is fetched when first needed."""

import logging
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from farm.locks import FileLock
from farm.packages.cache_layout import recall, write_whole
from farm.packages.errors import Unavailable
from farm.packages.waiting import Waiter
from farm.records.base import Record, digest_of
from farm.records.errors import LabError
from farm.records.settings import Settings

RUNTIME_VERSION = "2026.2.1"
TITLE = "Intel's OpenCL runtime"


class PinnedWheel(NamedTuple):
    package: str
    version: str
    size: int
    sha256: str

    @property
    def filename(self) -> str:
        return f"{self.package.replace('-', '_')}-{self.version}-py2.py3-none-manylinux_2_28_x86_64.whl"


WHEELS = (
    PinnedWheel(
        "tbb", "2023.2.0", 6_864_088, "7d80615b6e970f11671fa05b6eaa9483ac864fbfe525ac280271a78b37870b7c"
    ),
    PinnedWheel(
        "intel-cmplr-lib-rt",
        RUNTIME_VERSION,
        41_453_169,
        "f0d2610fafcbbb5b4fe0d7883cdfb040dac1d4fd04af92ba5e083cea0b364c40",
    ),
    PinnedWheel(
        "intel-opencl-rt",
        RUNTIME_VERSION,
        225_999_230,
        "c6c9e339ce1865d58e57000541abd2513db9476bf48abcc116b7cfd0dcfb7377",
    ),
)
DOWNLOAD_BYTES = sum(wheel.size for wheel in WHEELS)

# The wheels hold each library under several names, and built-in functions for five kinds of CPU.
# `l9` is Intel's code for AVX2, and `h8` for SSE4.2.
_NEEDED = re.compile(
    r"libintelocl\.so|libcommon_clang\.so\.[\d.]+|lib(imf|svml|irng)\.so|libintlc\.so\.5|libtbb\.so\.12"
    r"|libtbbmalloc\.so\.2|cl\.cfg|cl(bltfn|library)(l9|h8|shared)?\.(rtl|o)|libocl_svml_(l9|h8)\.so"
    r"|libOpenCL\.so\.1"
)
# OpenVINO loads an older TBB of the same name, which the runtime would be given in place of its own.
_TBB, _PRIVATE_TBB = "libtbb", "libtbF"

logger = logging.getLogger(__name__)


class Download(NamedTuple):
    name: str
    done: int
    size: int


class _Contents(Record):
    """Written last. Each file's size and time of modification."""

    files: dict[str, tuple[int, int]]


class EmulatorRuntime:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.cache.resolve() / "emulator"
        self.folder = self.root / f"runtime-{digest_of(repr((WHEELS, _NEEDED.pattern)))[:12]}"
        self.library = self.folder / "lib" / "libintelocl.so"
        """Intel's OpenCL loader lies beside it, so that the machine needs none."""
        self._incoming = self.root / "incoming"
        self._contents = self.folder / "contents.json"
        self._locks = settings.cache / "locks"

    @property
    def is_whole(self) -> bool:
        return self._contents.exists() and recall(self._contents, _Contents) == self._found(self.folder)

    def vendors_for(self, driver: Path) -> Path:
        """A folder in which an OpenCL loader finds this driver and no other."""
        return self.root / f"vendors-{digest_of(str(driver))[:12]}"

    @contextmanager
    def use(self, driver: Path, waiter: Waiter) -> Iterator[None]:
        """Fetches it if it is missing or damaged, and keeps `farm clean` away from it."""
        self._locks.mkdir(parents=True, exist_ok=True)
        with waiter.lock(self._locks / "emulator.use", shared=True):
            if not self.is_whole:
                with waiter.lock(self._locks / "emulator.fetch"):
                    if not self.is_whole:
                        self._install(waiter)
            if not (listing := self.vendors_for(driver) / "emulator.icd").exists():
                write_whole(listing, bytes(driver) + b"\n")
            yield

    def download(self) -> Download | None:
        """How far it is, if any process is fetching it now."""
        with suppress(OSError), FileLock(self._locks / "emulator.fetch", create=False) as lock:
            if self._incoming.exists() and not lock.try_take():
                done = sum(path.stat().st_size for path in self._incoming.glob("*.whl"))
                return Download(name=TITLE, done=done, size=DOWNLOAD_BYTES)
        return None

    def remove(self) -> int:
        """With the kernels that it built, unless it is in use. Gives the bytes freed."""
        if not self.root.exists():
            return 0
        with FileLock(self._locks / "emulator.use") as lock:
            if not lock.try_take():
                return 0
            freed = sum(path.stat().st_size for path in self.root.rglob("*") if path.is_file())
            shutil.rmtree(self.root)
            return freed

    def _install(self, waiter: Waiter) -> None:
        logger.info("Fetching %s, %d MB, for emulated GPUs", TITLE, DOWNLOAD_BYTES // 10**6)
        shutil.rmtree(self._incoming, ignore_errors=True)
        draft = self._incoming / "runtime"
        draft.mkdir(parents=True)
        try:
            for wheel in WHEELS:
                _fetch(wheel, self._incoming / wheel.filename, waiter)
            for wheel in WHEELS:
                _unpack(self._incoming / wheel.filename, draft, waiter)
            (draft / self._contents.name).write_text(self._found(draft).model_dump_json())
            shutil.rmtree(self.folder, ignore_errors=True)
            draft.rename(self.folder)
        finally:
            shutil.rmtree(self._incoming, ignore_errors=True)

    @staticmethod
    def _found(folder: Path) -> _Contents:
        found = {str(path.relative_to(folder)): path.stat() for path in folder.glob("*/*")}
        return _Contents(files={name: (one.st_size, one.st_mtime_ns) for name, one in found.items()})


def _fetch(wheel: PinnedWheel, to: Path, waiter: Waiter) -> None:
    from farm.packages.indexes import locations, read_listed
    from farm.packages.sources import read_sources
    from farm.packages.wheels import obtain

    def from_an_index() -> None:
        sources = read_sources()
        offers = (
            offer.wheel for at in locations(sources) for offer in read_listed(at, wheel.package, sources)
        )
        listed = next((offer for offer in offers if offer.filename == wheel.filename), None)
        if listed is None:
            raise Unavailable(f"Your package indexes do not have {wheel.filename}.")
        obtain(listed.replace(sha256=wheel.sha256), to, sources, None, waiter)

    try:
        waiter.call(from_an_index)
    except (Unavailable, LabError) as error:
        raise LabError(f"Cannot fetch {TITLE}, which emulated GPUs run on. {error}") from None


def _unpack(wheel: Path, folder: Path, waiter: Waiter) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.namelist():
            waiter.check()
            name = entry.rpartition("/")[2]
            if entry.endswith(".dist-info/LICENSE.txt"):
                place = folder / "licences" / f"{wheel.stem.partition('-')[0]}.txt"
            elif _NEEDED.fullmatch(name):
                place = folder / "lib" / name.replace(_TBB, _PRIVATE_TBB)
            else:
                continue
            place.parent.mkdir(exist_ok=True)
            with archive.open(entry) as packed, place.open("wb") as file:
                if name.startswith((_TBB, "libintelocl")):
                    file.write(packed.read().replace(_TBB.encode(), _PRIVATE_TBB.encode()))
                else:
                    shutil.copyfileobj(packed, file, 2**20)
