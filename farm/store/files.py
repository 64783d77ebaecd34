"""Models, logs and artifacts, each kept once under its hash."""

import hashlib
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from farm.records.access import ConflictError
from farm.records.builds import ARCHIVE_FOLDER
from farm.records.errors import InputError, NotFoundError
from farm.records.files import SMALL_FILE, File, Pruned
from farm.records.intact import HashChecker
from farm.records.log_text import whole_log
from farm.records.private import private_folder
from farm.store.archive import BuildArchive

_CHUNK = 1 << 20
_OPEN_AT_ONCE, _FLUSHED_AT_ONCE = 128, 32
_CHANGED = "a file changed while it was being sent. Submit the job again."
_ABANDONED_SECONDS = 3600
"""A transfer that has written nothing for this long has lost its process."""
_flushers = ThreadPoolExecutor(_FLUSHED_AT_ONCE)


class Incoming:
    """A file on its way in."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._hash = hashlib.sha256()
        self.size = 0

    def write(self, chunk: bytes) -> None:
        self._stream.write(chunk)
        self._hash.update(chunk)
        self.size += len(chunk)

    @property
    def file(self) -> File:
        return File(sha256=self._hash.hexdigest(), size=self.size)


class Files:
    """A damaged file counts as missing, so it is sent or made again, and is then replaced."""

    INCOMING = "incoming-"

    def __init__(self, root: Path) -> None:
        self.root = root
        self.archive = BuildArchive(root / ARCHIVE_FOLDER)
        self._checker = HashChecker()
        private_folder(root)

    def path(self, sha256: str) -> Path:
        return self.root / f"{sha256[:2]}/{sha256}"

    def has(self, sha256: str, *, reread: bool = False) -> bool:
        return self._checker.intact(self.path(sha256), sha256, reread=reread)

    def renew(self, sha256: str) -> bool:
        """Like `has`, for a file that is about to be needed: a pruning under way then spares it."""
        return self._checker.intact(self.path(sha256), sha256, renew=True)

    def text(self, log: File | None, middle: File | None = None) -> str | None:
        """A log's whole text: empty if there was none, None if it has been pruned or is damaged."""
        parts = [self._content(file) for file in (log, middle) if file]
        with suppress(zlib.error):
            if len(found := [part for part in parts if part is not None]) == len(parts):
                return whole_log(*found) if found else ""
        return None

    def _content(self, file: File) -> bytes | None:
        with suppress(FileNotFoundError, PermissionError):
            if file.size > _CHUNK:
                return self.path(file.sha256).read_bytes() if self.has(file.sha256) else None
            with self.path(file.sha256).open("rb", buffering=0) as stream:
                content = stream.read(_CHUNK)
            return content if hashlib.sha256(content).hexdigest() == file.sha256 else None
        return None

    def intact(self, address: str) -> Path:
        """A file by its hash, or an archived wheel by its address, checked just now."""
        if self.has(address, reread=True):
            return self.path(address)
        if path := self.archive.find(address):
            return path
        if self.path(address).exists() or self.archive.holds(address):
            # Not NotFoundError: a wheel that is gone makes a cell untestable, and this is the lab's fault.
            raise ConflictError(f"the stored file {address[:12]} is damaged. Submit the job again.")
        raise NotFoundError(
            f"the file {address[:12]} was never stored, or has been pruned. Submit the job again."
        )

    def copy(self, address: str, to: Path) -> None:
        shutil.copyfile(self.intact(address), to)

    def add(self, source: Path, sha256: str | None = None) -> File:
        with source.open("rb") as stream, self.receive(sha256) as incoming:
            shutil.copyfileobj(stream, incoming, _CHUNK)
        return incoming.file

    def add_text(self, text: str) -> File:
        with self.receive() as incoming:
            incoming.write(text.encode())
        return incoming.file

    def add_missing(self, paths: Mapping[str, Path]) -> None:
        """Takes paths by the SHA-256 of their content, and stores the small ones in batches."""
        missing = {sha256: path for sha256, path in paths.items() if not self.renew(sha256)}
        small = [sha256 for sha256, path in missing.items() if path.stat().st_size < SMALL_FILE]
        for start in range(0, len(small), _OPEN_AT_ONCE):
            batch = small[start : start + _OPEN_AT_ONCE]
            if self.add_contents(missing.pop(sha256).read_bytes() for sha256 in batch) != set(batch):
                raise InputError(_CHANGED)
        for sha256, path in missing.items():
            self.add(path, sha256)

    def add_contents(self, contents: Iterable[bytes]) -> set[str]:
        """Stores small files together, so that they share the wait for the disk. Gives their hashes."""
        given = {hashlib.sha256(content).hexdigest(): content for content in contents}
        new = [one for one in given if not self._checker.intact(self.path(one), one, renew=True, reread=True)]
        for start in range(0, len(new), _OPEN_AT_ONCE):
            with ExitStack() as opened:
                written = []
                for sha256 in new[start : start + _OPEN_AT_ONCE]:
                    descriptor, name = tempfile.mkstemp(dir=self.root, prefix=self.INCOMING)
                    opened.callback(os.close, descriptor)
                    opened.push(partial(_remove_on_error, name))
                    left = memoryview(given[sha256])
                    while left:
                        left = left[os.write(descriptor, left) :]
                    # This starts the writing, and does not wait for it.
                    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
                    written.append((descriptor, name, self.path(sha256)))
                _flush([descriptor for descriptor, _, _ in written])
                for _, name, path in written:
                    try:
                        os.replace(name, path)
                    except FileNotFoundError:
                        path.parent.mkdir(exist_ok=True)
                        os.replace(name, path)
        return set(given)

    @contextmanager
    def receive(self, sha256: str | None = None) -> Iterator[Incoming]:
        """Keeps what is written only if the block ends well and the hash, if given, is right."""
        with tempfile.NamedTemporaryFile(dir=self.root, prefix=self.INCOMING) as stream:
            incoming = Incoming(stream)
            yield incoming
            if sha256 not in (None, incoming.file.sha256):
                raise InputError(_CHANGED)
            path = self.path(incoming.file.sha256)
            if self._checker.intact(path, incoming.file.sha256, renew=True, reread=True):
                return
            path.parent.mkdir(exist_ok=True)
            stream.flush()
            os.fsync(stream.fileno())
            # Under a second name, because the first is removed when the block ends.
            whole = f"{stream.name}.whole"
            os.link(stream.name, whole)
            os.replace(whole, path)

    def hashes(self) -> Iterator[str]:
        for folder in self.root.glob("??"):
            yield from os.listdir(folder)

    def written_before(self, hashes: Iterable[str], moment: float) -> Iterator[str]:
        for sha256 in hashes:
            with suppress(FileNotFoundError):
                if self.path(sha256).stat().st_mtime < moment:
                    yield sha256

    def prune(self, hashes: Iterable[str], before: float) -> Pruned:
        """Removes those of the files that were last written or renewed before a time, and dead transfers."""
        sizes = [
            *_remove_older(map(self.path, hashes), before),
            *_remove_older(self.root.glob(f"{self.INCOMING}*"), time.time() - _ABANDONED_SECONDS),
        ]
        return Pruned(files=len(sizes), freed=sum(sizes))


def _flush(descriptors: Sequence[int]) -> None:
    """A file system serves the flushes that wait together with one write of its journal."""
    if len(descriptors) < _FLUSHED_AT_ONCE:
        for descriptor in descriptors:
            os.fsync(descriptor)
        return
    flushes = [_flushers.submit(os.fsync, descriptor) for descriptor in descriptors]
    wait(flushes)  # For all, as the caller closes them after an error.
    for flush in flushes:
        flush.result()


def _remove_on_error(name: str, kind: type[BaseException] | None, *_: object) -> None:
    if kind:
        Path(name).unlink(missing_ok=True)


def _remove_older(paths: Iterable[Path], before: float) -> Iterator[int]:
    """Gives the size of each file that it removes."""
    for path in paths:
        with suppress(FileNotFoundError):
            status = path.stat()
            if status.st_mtime < before:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                yield status.st_size
