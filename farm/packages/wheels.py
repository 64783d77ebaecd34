"""The cache's checked copies of wheels."""

import os
import shutil
import tempfile
import zipfile
import zlib
from contextlib import suppress
from email.parser import BytesHeaderParser
from pathlib import Path

from farm.packages.cache_layout import CacheLayout, Fetch
from farm.packages.errors import Unavailable
from farm.packages.indexes import local_path
from farm.packages.sources import Sources, read_sources
from farm.packages.waiting import Waiter
from farm.records.access import ForbiddenError
from farm.records.builds import Wheel
from farm.records.errors import LabError, NotFoundError
from farm.records.files import describe_file
from farm.records.private import private_folder
from farm.records.settings import Settings

METADATA_LIMIT = 10 * 2**20
_NO_WHEEL = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError)
CHECKSUM = "sha256"
"""Beside each copy, as an index need not list a hash. farm 0.1.0 wrote none."""


def cached_wheel(wheel: Wheel, layout: CacheLayout, sources: Sources, fetch: Fetch, waiter: Waiter) -> Path:
    """The path of our copy, which is made first if there is none or it is damaged."""
    if "/" in wheel.filename or "\0" in wheel.filename:
        raise Unavailable(f"{wheel.filename!r} is not the name of a wheel.")
    path = layout.wheel_path(wheel)
    with waiter.lock(layout.locks / f"{path.parent.name}.wheel"):
        if not _is_intact(path, wheel):
            private_folder(layout.wheels)
            with tempfile.TemporaryDirectory(
                prefix=".", dir=layout.wheels, ignore_cleanup_errors=True
            ) as folder:
                draft = Path(folder, wheel.filename)
                try:
                    waiter.call(lambda: obtain(wheel, draft, sources, fetch, waiter))
                except Unavailable as error:
                    if path.exists():
                        raise LabError(f"{path} is damaged, and cannot be fetched again. {error}") from None
                    raise
                read_dependencies(draft)
                path.parent.mkdir(exist_ok=True)
                path.with_name(CHECKSUM).write_text(describe_file(draft).sha256)
                draft.replace(path)
    # The folder's time, because uv unpacks a wheel again when the file's own has changed.
    os.utime(path.parent)
    return path


def copy_wheel(wheel: Wheel, to: Path, settings: Settings, fetch: Fetch) -> None:
    """From the cache if it is there, and otherwise from where it was listed."""
    with suppress(FileNotFoundError):
        cached = CacheLayout(settings.cache).wheel_path(wheel)
        if _is_intact(cached, wheel):
            shutil.copyfile(cached, to)
            return
    obtain(wheel, to, with_nightly_login(read_sources(), settings), fetch, Waiter())
    read_dependencies(to)


def with_nightly_login(sources: Sources, settings: Settings) -> Sources:
    """For downloads only: the nightly index is named in it for its credentials."""
    return sources.replace(find_links=(*sources.find_links, settings.nightly_index))


def _is_intact(path: Path, wheel: Wheel) -> bool:
    try:
        checksum = path.with_name(CHECKSUM)
        if sha256 := wheel.sha256 or (checksum.exists() and checksum.read_text()):
            return describe_file(path).sha256 == sha256
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (OSError, *_NO_WHEEL):
        return False


def read_dependencies(path: Path) -> list[str]:
    """The wheel's `Requires-Dist`. Raises Unavailable when the file is no wheel."""
    try:
        with zipfile.ZipFile(path) as archive:
            (name,) = (
                n for n in archive.namelist() if n.endswith(".dist-info/METADATA") and n.count("/") == 1
            )
            if archive.getinfo(name).file_size > METADATA_LIMIT:
                raise ValueError  # What we did not read could name a URL.
            headers = BytesHeaderParser().parsebytes(archive.read(name))
    except _NO_WHEEL:
        raise Unavailable(f"{path.name} is corrupt: it cannot be opened as a wheel.") from None
    return [str(line) for line in headers.get_all("Requires-Dist", [])]


def obtain(wheel: Wheel, to: Path, sources: Sources, fetch: Fetch | None, waiter: Waiter) -> None:
    """Writes a listed file to this path, with its hash checked. `fetch` may have another copy."""
    try:
        _take_from_source(wheel, to, sources, waiter)
    except (Unavailable, LabError) as error:
        if fetch is None:
            raise
        try:
            fetch(wheel.address, to)
        except (NotFoundError, ForbiddenError, Unavailable):
            raise error from None
        if wheel.sha256 not in (None, describe_file(to).sha256):
            raise LabError(f"{wheel.filename} was damaged on its way from the coordinator.") from error


def _take_from_source(wheel: Wheel, to: Path, sources: Sources, waiter: Waiter) -> None:
    local = None if wheel.url is None else local_path(wheel.url)
    if wheel.url is not None and local is None:
        from farm.packages.index_client import download

        download(wheel.url, to, sources, waiter)
    elif local is not None and local.is_file():
        shutil.copyfile(local, to)
    else:
        raise Unavailable(f"{wheel.filename} is no longer where it was listed, and no copy of it was kept.")
    if wheel.sha256 not in (None, describe_file(to).sha256):
        raise Unavailable(f"{wheel.filename} is corrupt: its SHA-256 is not the one that was listed.")
