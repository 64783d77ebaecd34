"""Limits of the machine that a repro can reach: its disk, its memory and farm's own `ulimit`."""

import os
import re
import resource
from contextlib import suppress
from pathlib import Path

from farm.records.observation import Observation

VMSTAT = Path("/proc/vmstat")

_FULL_DISK = 4 * 2**20
_NO_MEMORY = re.compile(
    r"MemoryError|bad_alloc|(?:Cannot|Unable to|Failed to|can't|could not) allocate|out of memory"
    r"|allocation (?:still )?failed|failed to map segment",
    re.IGNORECASE,
)
# Each limit that a repro inherits from farm, and how it shows when it is reached.
_INHERITED = (
    (resource.RLIMIT_AS, "-v", _NO_MEMORY),
    (resource.RLIMIT_DATA, "-d", _NO_MEMORY),
    (resource.RLIMIT_CPU, "-t", re.compile("SIGXCPU|CPU time limit exceeded")),
    (resource.RLIMIT_FSIZE, "-f", re.compile("SIGXFSZ|File too large|File size limit exceeded")),
)


def is_full(disk: Path) -> bool:
    status = os.statvfs(disk)
    # A file system that sets no limit on the number of files reports none at all.
    return status.f_bavail * status.f_frsize < _FULL_DISK or (status.f_files > 0 and status.f_favail == 0)


def oom_kills() -> int:
    """How many processes the kernel has killed for lack of memory, in any cgroup, since it started."""
    with suppress(OSError):
        if count := re.search(rb"^oom_kill (\d+)$", VMSTAT.read_bytes(), re.MULTILINE):
            return int(count[1])
    return 0


def inherited_limit(seen: Observation, last_words: str) -> str | None:
    raised = f"{seen.raised.type} {seen.raised.message}" if seen.raised else ""
    for limit, option, sign in _INHERITED:
        is_set = resource.getrlimit(limit)[0] != resource.RLIM_INFINITY
        if is_set and sign.search(f"{seen.signal} {raised} {last_words}"):
            return f"ulimit {option}"
    return None
