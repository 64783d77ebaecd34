"""Keeps jobs' files, variables and results from the machine's other users.

FARM_HOME and FARM_CACHE themselves keep their modes, because a user may name a folder that holds more.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

from farm.records.settings import Settings

_IN_HOME = ("farm.db", "farm.db-wal", "farm.db-shm", "files", "reports", "lab-reports", "spool")
_IN_CACHE = ("files", "scratch", "wheels", "environments", "bytecode", "uv", "listings")
"""A job's own wheels lie in `wheels`, and unpacked in the three after it."""


def make_private(path: Path) -> None:
    """Does nothing if it is missing, is another user's, or lies on a disk that keeps no modes."""
    with suppress(OSError):
        status = path.stat()
        if status.st_mode & 0o077 and status.st_uid == os.geteuid():
            path.chmod(stat.S_IMODE(status.st_mode) & ~0o077)


def private_folder(path: Path) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(path)


def close_to_others(settings: Settings) -> None:
    """For all that exists already, which an earlier release or a restored backup may have left open."""
    for folder, names in ((settings.home, _IN_HOME), (settings.cache, _IN_CACHE)):
        for name in names:
            make_private(folder / name)
