"""Our own checked copies of wheels. The nightly index drops old builds; these stay."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from email.parser import BytesHeaderParser
from pathlib import Path

from farm.records.builds import Wheel
from farm.records.errors import LabError, NotFoundError
from farm.records.files import describe_file
from farm_worker.environments.errors import Unavailable, redact
from farm_worker.environments.offers import local_path
from farm_worker.environments.shelf import Shelf
from farm_worker.environments.sources import Sources
from farm_worker.environments.waiting import Waiter

METADATA_LIMIT = 10 * 2**20


def keep_wheel(
    wheel: Wheel, shelf: Shelf, sources: Sources, fetch: Callable[[str, Path], None], waiter: Waiter
) -> Path:
    """The path of our copy, which is made first if there is none."""
    if "/" in wheel.filename or "\0" in wheel.filename:
        raise Unavailable(f"{wheel.filename!r} is not the name of a wheel.")
    path = shelf.wheel_path(wheel)
    with waiter.lock(shelf.locks / f"{path.parent.name}.wheel"):
        if not path.exists():
            shelf.wheels.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(
                prefix=".", dir=shelf.wheels, ignore_cleanup_errors=True
            ) as folder:
                draft = Path(folder, wheel.filename)
                waiter.call(lambda: obtain(wheel, draft, sources, fetch, waiter))
                read_dependencies(draft)
                path.parent.mkdir(exist_ok=True)
                draft.replace(path)
    # The folder's time, because uv unpacks a wheel again when the file's own has changed.
    os.utime(path.parent)
    return path


def read_dependencies(path: Path) -> list[str]:
    """The wheel's `Requires-Dist`. Raises Unavailable when the file is no wheel."""
    try:
        with zipfile.ZipFile(path) as archive:
            (name,) = (
                n for n in archive.namelist() if n.endswith(".dist-info/METADATA") and n.count("/") == 1
            )
            with archive.open(name) as metadata:
                headers = BytesHeaderParser().parsebytes(metadata.read(METADATA_LIMIT))
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError):
        raise Unavailable(f"{path.name} is corrupt: it cannot be opened as a wheel.") from None
    return [str(line) for line in headers.get_all("Requires-Dist", [])]


def obtain(
    wheel: Wheel, to: Path, sources: Sources, fetch: Callable[[str, Path], None], waiter: Waiter
) -> None:
    """Writes a listed file to this path, with its hash checked."""
    local = None if wheel.url is None else local_path(wheel.url)
    if wheel.url is not None and local is None:
        _download(wheel.url, to, sources, waiter)
    elif local is not None and local.is_file():
        shutil.copyfile(local, to)
    else:
        _ask_coordinator(wheel, to, fetch)
    if wheel.sha256 not in (None, describe_file(to).sha256):
        raise Unavailable(f"{wheel.filename} is corrupt: its SHA-256 is not the one that was listed.")
    # This may become the only copy, and it is trusted from here on.
    with to.open("rb") as stream:
        os.fsync(stream.fileno())


def _download(url: str, to: Path, sources: Sources, waiter: Waiter) -> None:
    from farm_worker.environments.network import GONE, TIMEOUT_SECONDS, connect

    with connect(url, sources) as session, session.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code in GONE:
            raise Unavailable(f"The index has dropped {redact(url)}, and no copy of it was kept here.")
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise LabError(f"{redact(url)} gave a web page, not a wheel. Is a proxy asking for a login?")
        with to.open("wb") as file:
            for chunk in response.iter_content(2**20):
                waiter.check()
                file.write(chunk)


def _ask_coordinator(wheel: Wheel, to: Path, fetch: Callable[[str, Path], None]) -> None:
    gone = Unavailable(f"{wheel.filename} is no longer where it was listed, and no copy of it was kept.")
    if wheel.sha256 is None:
        raise gone
    try:
        fetch(wheel.sha256, to)
    except NotFoundError:
        raise gone from None
    if describe_file(to).sha256 != wheel.sha256:
        raise LabError(f"{wheel.filename} was damaged on its way from the coordinator.")
