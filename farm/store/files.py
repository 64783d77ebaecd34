"""Models, logs and artifacts, each kept once under its hash."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from farm.records.errors import InputError, NotFoundError
from farm.records.files import File, Pruned

_CHUNK = 1 << 20
_INCOMING = "incoming-"
_ABANDONED_SECONDS = 3600
"""A transfer that has written nothing for this long has lost its process."""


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
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def path(self, sha256: str) -> Path:
        return self.root / sha256[:2] / sha256

    def has(self, sha256: str) -> bool:
        return self.path(sha256).is_file()

    def renew(self, sha256: str) -> bool:
        """Like `has`, for a file that is about to be needed: a pruning under way then spares it."""
        try:
            os.utime(self.path(sha256))
        except FileNotFoundError:
            return False
        return True

    def text(self, file: File | None) -> str | None:
        """A log's text: empty if there was none, None if it has been pruned."""
        if file is None:
            return ""
        try:
            return self.path(file.sha256).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return None

    def copy(self, sha256: str, to: Path) -> None:
        if not self.has(sha256):
            raise NotFoundError("a stored file has been pruned. Submit the job again.")
        shutil.copyfile(self.path(sha256), to)

    def add(self, source: Path, sha256: str | None = None) -> File:
        with source.open("rb") as stream, self.receive(sha256) as incoming:
            while chunk := stream.read(_CHUNK):
                incoming.write(chunk)
        return incoming.file

    @contextmanager
    def receive(self, sha256: str | None = None) -> Iterator[Incoming]:
        """Keeps what is written only if the block ends well and the hash, if given, is right."""
        with tempfile.NamedTemporaryFile(dir=self.root, prefix=_INCOMING) as stream:
            incoming = Incoming(stream)
            yield incoming
            if sha256 not in (None, incoming.file.sha256):
                raise InputError("a file changed while it was being sent. Submit the job again.")
            path = self.path(incoming.file.sha256)
            path.parent.mkdir(exist_ok=True)
            stream.flush()
            if not path.exists():
                os.fsync(stream.fileno())
            try:
                os.link(stream.name, path)
            except FileExistsError:
                path.touch()  # Pruning goes by age.

    def hashes(self) -> Iterator[str]:
        for folder in self.root.glob("??"):
            yield from os.listdir(folder)

    def prune(self, hashes: Iterable[str], before: float) -> Pruned:
        """Removes those of the files that were last written or renewed before a time, and dead transfers."""
        sizes = [
            *_remove_older(map(self.path, hashes), before),
            *_remove_older(self.root.glob(f"{_INCOMING}*"), time.time() - _ABANDONED_SECONDS),
        ]
        return Pruned(files=len(sizes), freed=sum(sizes))


def _remove_older(paths: Iterable[Path], before: float) -> Iterator[int]:
    """Gives the size of each file that it removes."""
    for path in paths:
        with suppress(FileNotFoundError):
            status = path.stat()
            if status.st_mtime < before:
                path.unlink()
                yield status.st_size
