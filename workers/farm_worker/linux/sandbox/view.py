"""What a repro can see, whichever kind of sandbox shows it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from farm.records.settings import Settings

USER_ID = 1000
"""Never 0: root's own namespace could not be nested, which a fork server's children need."""

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys")
# /etc is shown by name, because that is where a service keeps its token.
_ETC = ("ld.so.cache", "alternatives", "OpenCL", "hosts", "localtime", "os-release", "fonts")
_ETC_FOR_NETWORK = (
    *("resolv.conf", "nsswitch.conf", "gai.conf", "services", "protocols"),
    *("ssl/certs", "ssl/cert.pem", "ca-certificates", "pki/tls/certs", "pki/tls/cert.pem", "pki/ca-trust"),
)
# No repro needs these. They hold settings, locally installed code, and what the kernel shows only to root.
_PRIVATE = (
    *("/usr/etc", "/usr/src", "/usr/local/etc", "/usr/local/src", "/usr/local/var"),
    *("/sys/firmware", "/sys/fs/bpf", "/sys/fs/pstore"),
    *("/sys/kernel/config", "/sys/kernel/debug", "/sys/kernel/security", "/sys/kernel/tracing"),
)
_TEMPORARY = {Path("/tmp"): "tmp", Path("/var/tmp"): "tmp", Path("/dev/shm"): "shm"}
_OF_A_PREFIX = ("bin", "include", "lib", "lib64")


@dataclass(frozen=True)
class Bind:
    """A file or folder of the host, and where it appears."""

    source: Path
    at: Path
    writable: bool = False


@dataclass(frozen=True)
class View:
    """All that a sandbox holds beside the system's folders."""

    binds: tuple[Bind, ...] = ()
    nodes: tuple[Path, ...] = ()
    network: bool = False
    refusals: Path | None = None
    """Where the sandbox notes the first thing that it refuses and another kind would allow."""
    ends_with_parent: bool = False
    lists_to_look_up: bool = False
    """Wine lists the folder of a missing file, to try other letter cases. Refusing that is harmless."""


def read_only(paths: Iterable[Path]) -> tuple[Bind, ...]:
    # A Python installed with one of these as its prefix must not bring the user's data with it.
    shared = {os.path.realpath(Path.home() / name) for name in ("", ".local")}
    shown = (
        path / part
        for path in paths
        for part in (_OF_A_PREFIX if os.path.realpath(path) in shared else ("",))
    )
    return tuple(Bind(path, path) for path in dict.fromkeys(shown) if path.exists())


def system_links() -> list[Path]:
    return [path for path in map(Path, SYSTEM) if path.is_symlink()]


def all_binds(view: View) -> list[Bind]:
    etc = _ETC + _ETC_FOR_NETWORK if view.network else _ETC
    return [
        *read_only(path for path in map(Path, SYSTEM) if not path.is_symlink()),
        *read_only(Path("/etc", name) for name in etc),
        *(bind for bind in view.binds if not _is_shown_by_system(bind)),
    ]


def _is_shown_by_system(bind: Bind) -> bool:
    """A link among the system's files is there already, and cannot be mounted over."""
    return bind.source == bind.at and bind.at.is_symlink() and any(map(bind.at.is_relative_to, SYSTEM))


def masks(settings: Settings, binds: Iterable[Bind]) -> list[Path]:
    """Where private folders would show through a folder that is bound, as /usr/local/farm would."""
    private = (Path.home(), settings.home, settings.cache, *_PRIVATE)
    secrets = {os.path.realpath(path) for path in private if os.path.isdir(path)}
    found = set()
    for bind in (bind for bind in binds if not bind.writable and bind.source.is_dir()):
        prefix = os.path.realpath(bind.source) + "/"
        found |= {bind.at / secret.removeprefix(prefix) for secret in secrets if secret.startswith(prefix)}
    return sorted(found)


def temporary_folders(scratch: Path) -> tuple[Bind, ...]:
    """The usual places for temporary files, private to one attempt and on disk."""
    return tuple(Bind(scratch / name, at, writable=True) for at, name in _TEMPORARY.items())


def is_temporary(path: Path) -> bool:
    """Whether one of those folders would hide it."""
    return any(path.parts[: len(at.parts)] == at.parts for at in _TEMPORARY)


def scratch_binds(scratch: Path) -> tuple[Bind, ...]:
    """What a sandbox shows of a scratch folder. It gets a user of its own, as torch asks for the name."""
    passwd = scratch.with_name("passwd")
    # Under Landlock, the repro keeps the worker's number.
    passwd.write_text("".join(f"farm:x:{user}:{user}::/tmp:/bin/sh\n" for user in (USER_ID, os.getuid())))
    own = Bind(scratch, scratch, writable=True)
    return own, Bind(passwd, Path("/etc/passwd")), *temporary_folders(scratch)
