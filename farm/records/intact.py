"""Whether a file on disk still has the hash that it was stored under."""

import errno
import hashlib
import os
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

_LARGE = 8 * 2**20
_MOST_REMEMBERED = 4096


class HashChecker:
    """Reads a small file every time, and a large one again only after something has touched it."""

    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._guard = Lock()
        self._turns: WeakValueDictionary[str, Lock] = WeakValueDictionary()

    def intact(self, path: Path, sha256: str, *, renew: bool = False, reread: bool = False) -> bool:
        """False if the file is missing or damaged.

        `renew` sets the time of an intact file to now. `reread` also finds what a failing disk has changed.
        """
        with self._guard:
            turn = self._turns.setdefault(sha256, Lock())
        try:
            with turn, path.open("rb") as stream:
                stamp, known = _stamp(stream.fileno()), self._stamps.pop(sha256, None)
                if (reread or stamp != known) and hashlib.file_digest(stream, "sha256").hexdigest() != sha256:
                    return False
                if renew:
                    os.utime(stream.fileno())
                    stamp = _stamp(stream.fileno())
                if stamp[0] >= _LARGE:
                    if len(self._stamps) >= _MOST_REMEMBERED:
                        self._stamps.clear()
                    self._stamps[sha256] = stamp
                return True
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.EIO, errno.EACCES):
                return False
            raise


def _stamp(descriptor: int) -> tuple[int, ...]:
    status = os.fstat(descriptor)
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
