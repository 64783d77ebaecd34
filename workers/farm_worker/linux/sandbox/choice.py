"""Which kind of sandbox works on this machine."""

import contextlib
import os
import subprocess
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from farm.records.base import digest_of
from farm.records.errors import InputError, LabError
from farm.records.settings import Settings
from farm_worker.linux.sandbox import bubblewrap, landlock
from farm_worker.linux.sandbox.view import Bind, View, read_only

INSTALL_BUBBLEWRAP = "sudo apt-get install --no-install-recommends bubblewrap"


class SandboxKind(StrEnum):
    """The better one comes first."""

    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "Landlock"

    def command(self, settings: Settings, view: View) -> list[str]:
        """The words to put before a command."""
        command = bubblewrap.command if self is SandboxKind.BUBBLEWRAP else landlock.command
        return command(settings, view)


def choose_sandbox(settings: Settings) -> SandboxKind | None:
    """None only if the user turned the sandbox off. Raises if no kind works."""
    if not settings.sandbox:
        return None
    problems = []
    for kind in SandboxKind:
        if (problem := problem_with(kind, settings)) is None:
            return kind
        problems.append(problem)
    raise InputError(
        f"no sandbox works on this machine, so farm runs no repro: {'; '.join(problems)}. "
        f"Install bubblewrap ({INSTALL_BUBBLEWRAP}), or see `farm doctor`. "
        "To run repros with all your rights, set FARM_SANDBOX=off."
    )


def confine(settings: Settings, reads: Iterable[Path], folder: Path) -> list[str]:
    """The words to put before a command that may write only in this folder."""
    kind = choose_sandbox(settings)
    view = View((*read_only(reads), Bind(folder, folder, writable=True)))
    return kind.command(settings, view) if kind else []


def problem_with(kind: SandboxKind, settings: Settings) -> str | None:
    """Why this kind does not work here, or None if it does."""
    try:
        command = kind.command(settings, View())
        proof = settings.cache / "sandbox" / digest_of(f"{command} {_circumstances(command[0])}")
        if os.path.exists(proof):
            return None
        trial = subprocess.run(
            [*command, "/bin/sh", "-c", ": < /proc/self/stat"],
            env={},
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
        )
    except LabError as error:
        return str(error)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{kind} does not start: {error}"
    if trial.returncode != 0:
        return trial.stderr.strip() or f"{kind} ended with code {trial.returncode}"
    with contextlib.suppress(OSError):  # A cache that cannot be written only costs another trial.
        proof.parent.mkdir(parents=True, exist_ok=True)
        proof.touch()
    return None


def _circumstances(program: str) -> tuple[object, ...]:
    """Containers share a cache, a kernel and even an image, yet differ in what they permit."""
    status = Path("/proc/self/status").read_bytes().splitlines()
    return (
        os.stat(program).st_mtime_ns,
        os.getuid(),
        os.readlink("/proc/self/ns/mnt"),
        os.stat("/proc/self/ns/user").st_ino,
        [line for line in status if line.startswith((b"Seccomp", b"NoNewPrivs"))],
        Path("/proc/sys/kernel/random/boot_id").read_text(),
        os.uname(),
    )
