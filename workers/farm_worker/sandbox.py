"""What a repro can see, as a bubblewrap command line."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from farm.records.base import digest_of
from farm.records.errors import LabError
from farm.records.settings import Settings

USER_ID = 1000
"""Never 0: root's own namespace could not be nested, which a fork server's children need."""

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys")
# /etc is shown by name, because that is where a service keeps its token.
_ETC = ("ld.so.cache", "alternatives", "OpenCL", "hosts", "localtime", "os-release", "fonts")
_ETC_FOR_NETWORK = (
    *("resolv.conf", "nsswitch.conf", "gai.conf", "services", "protocols"),
    *("ssl/certs", "ssl/cert.pem", "ca-certificates", "pki/tls/certs", "pki/tls/cert.pem", "pki/ca-trust"),
)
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


def read_only(paths: Iterable[Path]) -> tuple[Bind, ...]:
    # A Python installed with one of these as its prefix must not bring the user's data with it.
    shared = {os.path.realpath(Path.home() / name) for name in ("", ".local")}
    shown = (
        path / part
        for path in paths
        for part in (_OF_A_PREFIX if os.path.realpath(path) in shared else ("",))
    )
    return tuple(Bind(path, path) for path in dict.fromkeys(shown) if path.exists())


def sandbox_command(settings: Settings, view: View) -> list[str]:
    """The words to put before a command. It becomes process 1, so nothing outlives it."""
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise LabError("bubblewrap is not installed. Install it: apt-get install bubblewrap")
    etc = _ETC + _ETC_FOR_NETWORK if view.network else _ETC
    system = [Path(name) for name in _SYSTEM]
    links = [path for path in system if path.is_symlink()]
    binds = [
        *read_only(path for path in system if path not in links),
        *read_only(Path("/etc", name) for name in etc),
        *(bind for bind in view.binds if not _is_shown_by_system(bind)),
    ]
    mounts = [(bind.at, ["--bind" if bind.writable else "--ro-bind", str(bind.source)]) for bind in binds]
    masks = _masks(binds, (Path.home(), settings.home, settings.cache))
    mounts += [(mask, ["--tmpfs"]) for mask in masks]
    mounts += [(node, ["--dev-bind", str(node)]) for node in view.nodes]

    words = [bwrap, "--unshare-all", "--unshare-user", "--as-pid-1", "--cap-drop", "ALL"]
    words += ["--share-net"] if view.network else []
    words += ["--uid", str(USER_ID), "--gid", str(USER_ID), "--dev", "/dev", "--proc", "/proc"]
    # The kernel lets the host's root write these even with no capabilities.
    words += ["--ro-bind", "/proc/sys", "/proc/sys"]
    for link in links:
        words += ["--symlink", os.readlink(link), str(link)]
    for at, how in sorted(mounts, key=lambda mount: len(mount[0].parts)):
        words += [*how, str(at)]
    # These live in memory, where files would escape the limit on it.
    for folder in (*masks, "/dev", "/"):
        words += ["--remount-ro", str(folder)]
    return words


def _is_shown_by_system(bind: Bind) -> bool:
    """A link among the system's files is there already, and cannot be mounted over."""
    return bind.source == bind.at and bind.at.is_symlink() and any(map(bind.at.is_relative_to, _SYSTEM))


def _masks(binds: list[Bind], private: Iterable[Path]) -> list[Path]:
    """Where private folders would show through a folder that is bound, as /usr/local/farm would."""
    secrets = {os.path.realpath(path) for path in private if path.is_dir()}
    masks = set()
    for bind in (bind for bind in binds if not bind.writable and bind.source.is_dir()):
        prefix = os.path.realpath(bind.source) + "/"
        masks |= {bind.at / secret.removeprefix(prefix) for secret in secrets if secret.startswith(prefix)}
    return sorted(masks)


def sandbox_problem(settings: Settings) -> str | None:
    """Why attempts cannot be sandboxed here, or None if they can."""
    if not settings.sandbox:
        return "FARM_SANDBOX is off"
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        return "bubblewrap is not installed"
    # Containers share a cache, a kernel and even an image, yet differ in what they permit.
    circumstances = (
        os.stat(bwrap).st_mtime_ns,
        os.getuid(),
        os.readlink("/proc/self/ns/mnt"),
        os.stat("/proc/self/ns/user").st_ino,
        Path("/proc/sys/kernel/random/boot_id").read_text(),
        os.uname(),
    )
    proof = settings.cache / "sandbox" / digest_of(f"{bwrap} {circumstances}")
    if proof.exists():
        return None
    try:
        trial = subprocess.run(
            [*sandbox_command(settings, View()), "/bin/sh", "-c", ":"],
            env={},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start: {error}"
    if trial.returncode != 0:
        return trial.stderr.strip() or f"bubblewrap ended with code {trial.returncode}"
    with contextlib.suppress(OSError):  # A cache that cannot be written only costs another trial.
        proof.parent.mkdir(parents=True, exist_ok=True)
        proof.touch()
    return None
