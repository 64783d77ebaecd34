"""File locks. They hold between threads as well as processes, and the kernel ends them with their holders."""

import fcntl
import os
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.025


class FileLock(AbstractContextManager["FileLock"]):
    """Opens a file or a folder. `take` or `try_take` locks it, and closing it ends the lock.

    A child process that inherits `descriptor` holds the lock too, for as long as it lives.
    """

    def __init__(self, path: Path, *, create: bool = True) -> None:
        self.descriptor = os.open(path, os.O_RDONLY | (os.O_CREAT if create else 0), 0o666)

    def take(self, *, shared: bool = False) -> None:
        fcntl.flock(self.descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)

    def try_take(self, *, shared: bool = False) -> bool:
        try:
            fcntl.flock(self.descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        descriptor, self.descriptor = self.descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def __exit__(self, *error: object) -> None:
        self.close()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits until nobody else holds this file or folder."""
    with FileLock(path, create=not path.is_dir()) as lock:
        lock.take()
        yield


def lock_any(paths: Sequence[Path], sleep: Callable[[float], None], *, shared: bool = False) -> FileLock:
    """Takes the first of these that is free. To give up waiting, raise an exception from `sleep`."""
    pause = _FIRST_PAUSE
    while True:
        for path in paths:
            lock = FileLock(path)
            if lock.try_take(shared=shared):
                return lock
            lock.close()
        sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


class NumberedLocks:
    """Any number of locks in one file: each is one byte of it."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("w")

    def take(self, number: int) -> bool:
        try:
            self._set(number, fcntl.F_WRLCK)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def release(self, number: int) -> None:
        self._set(number, fcntl.F_UNLCK)

    def close(self) -> None:
        self._file.close()

    def _set(self, number: int, kind: int) -> None:
        # Unlike lockf's locks, these belong to the open file, not to the whole process.
        fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, number, 1, 0))
