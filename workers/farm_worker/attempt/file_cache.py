"""The worker's copies of jobs' files, kept by content so that each is fetched once."""

import fcntl
import os
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Lock, Thread
from weakref import WeakValueDictionary

from farm.packages.waiting import try_lock
from farm.records.errors import LabError
from farm.records.files import File, describe_file
from farm.records.intact import Checker
from farm.records.private import private_folder
from farm_worker.stopping import check

CACHE_LIMIT = 20 * 2**30

Fetch = Callable[[str, Path], None]


class FileCache:
    """A file is in use while someone holds a shared lock on it. A damaged one is fetched again."""

    def __init__(self, folder: Path, incoming: Path, limit: int = CACHE_LIMIT) -> None:
        self._folder = folder
        self._incoming = incoming
        self._limit = limit
        self._guard = Lock()
        self._downloads: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._grew = False
        self._checker = Checker()

    @contextmanager
    def use(self, file: File, fetch: Fetch, stop: Event) -> Iterator[Path]:
        path = self._folder / file.sha256
        while (descriptor := self._hold(path, file)) is None:
            self._await_download(file, fetch, stop)
        try:
            yield path
        finally:
            os.close(descriptor)

    def trim(self) -> None:
        """Removes the least recently used files until the rest fit the limit."""
        if not self._grew:
            return
        self._grew = False
        found = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                found.append((status.st_mtime_ns, status.st_size, path))
        excess = sum(size for _, size, _ in found) - self._limit
        for _, size, path in sorted(found):
            if excess <= 0:
                return
            with suppress(FileNotFoundError), path.open("rb") as stream:
                if try_lock(stream.fileno()):
                    path.unlink()
                    excess -= size

    def _hold(self, path: Path, file: File) -> int | None:
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            return None
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if os.fstat(descriptor).st_nlink and self._checker.intact(path, file.sha256, renew=True):
            return descriptor
        os.close(descriptor)
        return None

    def _await_download(self, file: File, fetch: Fetch, stop: Event) -> None:
        """A fetch cannot be interrupted, so it gets a thread that a cancelled attempt can walk away from."""
        done: Future[None] = Future()
        with self._guard:
            turn = self._downloads.setdefault(file.sha256, Lock())

        def download() -> None:
            try:
                with turn:
                    check(stop)
                    self._download(file, fetch)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        Thread(target=download, name="fetch", daemon=True).start()
        while not wait([done], timeout=0.05).done:
            check(stop)
        done.result()

    def _download(self, file: File, fetch: Fetch) -> None:
        path = self._folder / file.sha256
        if (descriptor := self._hold(path, file)) is not None:
            os.close(descriptor)
            return
        private_folder(self._folder)
        partial = self._incoming / f"{secrets.token_hex(8)}.part"
        try:
            fetch(file.sha256, partial)
            arrived = describe_file(partial)
            if (arrived.sha256, arrived.size) != (file.sha256, file.size):
                raise LabError(f"The file {file.sha256[:12]} arrived damaged. Submit the job again.")
            partial.chmod(0o444)
            partial.replace(path)
            self._grew = True
        finally:
            partial.unlink(missing_ok=True)
