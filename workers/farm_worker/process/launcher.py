"""The one interface through which the worker runs a repro. Each platform implements it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from signal import Signals
from threading import Event
from typing import Protocol

from farm.packages.cache_layout import Installed
from farm.records.builds import Environment
from farm.records.observation import Ending, Observation
from farm.records.protocol import Work
from farm_worker.process.log import Log

HARNESS = Path(__file__).resolve().parent.parent / "harness"


@dataclass(frozen=True)
class Workspace:
    """An attempt that is ready to start."""

    work: Work
    scratch: Path
    installed: Installed
    request: Path
    cwd: Path
    variables: dict[str, str]
    reads: tuple[Path, ...]
    """What it needs to read, beside its environment and its own files."""
    nodes: tuple[Path, ...]
    lent: dict[Path, Path]
    """For each large file, the empty one that holds its place, and the cached file to show there."""
    preloaded: tuple[str, ...]
    """The modules to import ahead of the repro."""
    use: Callable[[Environment, Event], AbstractContextManager[Installed]]
    """Builds and holds an environment, for a launcher that prepares later attempts."""
    alike: Callable[[Installed], list[Installed]]
    """Finds the environments that its run waits for, and that differ from this one only in OpenVINO."""
    loader: tuple[str, ...] = ()
    """What starts the environment's Python, if that is made for another platform."""
    supervisor: Path | None = None
    """With a `loader`, the Python of this platform that watches the repro."""

    @property
    def command(self) -> list[str]:
        start = HARNESS / "boot" / "farm_harness.py"
        return [*self.loader, str(self.installed.python), str(start), str(self.request), *self.preloaded]

    @property
    def log(self) -> Path:
        return self.scratch.with_name("log")


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int


@dataclass(frozen=True)
class ProcessOutcome:
    ending: Ending = Ending.EXITED
    exit_code: int | None = None
    signal: str | None = None
    seconds: float = 0
    peak_memory: int = 0
    lost: str | None = None
    """Why the ending says nothing about the repro."""
    started: bool = True
    disk_filled: bool = False
    paused: bool = False
    """Farm or the machine stood still for a part of the time."""
    overdue: bool = False
    """It took longer than its limit if the pauses count too."""
    starved: bool = False
    """Meanwhile the kernel killed some process of the host for lack of memory."""
    refused: str | None = None
    """What only this kind of sandbox refused the repro. A failure may be due to it."""
    imported_from: Installed | None = None
    """The environment in which its first imports were made, if that is not its own."""


def signal_name(number: int) -> str:
    return next((known.name for known in Signals if known == number), f"SIG{number}")


class Launcher(Protocol):
    lends_files: bool
    """It can show a cached file read-only, which saves a copy."""

    def run(
        self, workspace: Workspace, inherited: tuple[int, ...], limits: Limits, log: Log, stop: Event
    ) -> ProcessOutcome | None:
        """Starts the repro, holds it to its limits, kills all its processes, and says how it ended.

        The repro gets the `inherited` descriptors. None means that a shortcut of the launcher's failed.
        """

    def interact(self, workspace: Workspace) -> int:
        """Gives the user a shell in the place of the repro, and returns its exit code."""

    def inherited_limit(self, seen: Observation, last_words: str) -> str | None:
        """The limit on farm itself, such as `ulimit -v`, that explains this failure."""

    def release_memory(self) -> None:
        """Ends the idle processes that it keeps for later attempts."""

    def close(self) -> None: ...
