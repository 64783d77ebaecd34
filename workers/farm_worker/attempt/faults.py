"""What keeps an attempt from counting: the host's rules before it, and the lab's faults after."""

import os
import re
import resource
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_version

from farm.records.hosts import Host
from farm.records.observation import Observation, Witness
from farm.records.settings import Settings
from farm.records.setup import Setup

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


def refusal(setup: Setup, host: Host) -> str | None:
    if setup.network and not host.allows_network:
        return f"{host.name} does not allow `network: true`. Send what the repro downloads under `files`."
    if setup.environment.indexes and not host.allows_indexes:
        return f"{host.name} does not allow `indexes`. Ask its operator, or use packages from its own index."
    return None


def full_disk(settings: Settings, host: Host) -> str:
    return f"A disk of {host.name} filled up. Make room for {settings.cache}, as `farm clean` does."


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


def inherited_limit(host: Host, seen: Observation, last_words: str) -> str | None:
    """Says so if a failure comes from a `ulimit` under which farm itself was started."""
    raised = f"{seen.raised.type} {seen.raised.message}" if seen.raised else ""
    for limit, option, sign in _INHERITED:
        is_set = resource.getrlimit(limit)[0] != resource.RLIM_INFINITY
        if is_set and sign.search(f"{seen.signal} {raised} {last_words}"):
            return f"The attempt reached the `ulimit {option}` of farm on {host.name}. Start farm without it."
    return None


def wrong_subject(setup: Setup, witness: Witness, installed: str | None, driver: str | None) -> str | None:
    """Says so if the attempt tested another OpenVINO or driver library than its cell names."""
    build = setup.environment.openvino
    for version in (installed, witness.version):
        if build and version and canonicalize_version(version) != canonicalize_version(build.version):
            return f"openvino {version} was installed in place of {build.version}. Run `farm clean`."
    loaded = witness.driver_library
    if driver and loaded and os.path.realpath(loaded) != os.path.realpath(driver):
        return f"The driver {loaded} was loaded in place of {driver}. Run `farm doctor`."
    return None
