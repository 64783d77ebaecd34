"""Which process drives a run. The kernel keeps the lock, so it outlives no crash."""

import fcntl
import struct
from pathlib import Path


class Ownership:
    """One byte of one file stands for each run."""

    def __init__(self, home: Path) -> None:
        self._file = (home / "runs.lock").open("w")

    def take(self, run: int) -> bool:
        try:
            self._lock(run, fcntl.F_WRLCK)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def release(self, run: int) -> None:
        self._lock(run, fcntl.F_UNLCK)

    def close(self) -> None:
        self._file.close()

    def _lock(self, run: int, kind: int) -> None:
        # Unlike lockf's locks, these belong to the open file, not to the whole process.
        fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, run, 1, 0))
