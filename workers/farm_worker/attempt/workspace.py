"""An attempt made ready to start: its files in place, its command, its variables and its view."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from farm.records.hosts import Host
from farm.records.protocol import Work
from farm.records.settings import Settings
from farm.records.setup import ScriptRepro, Setup
from farm_worker.attempt.file_cache import Fetch, FileCache
from farm_worker.attempt.harness_request import HarnessCommand, brief
from farm_worker.attempt.preloading import SCRIPT_OPENING, modules_to_preload
from farm_worker.attempt.scratch import ScratchRoot, copy, furnish
from farm_worker.attempt.variables import certificates, variables_for
from farm_worker.devices.access import Access
from farm_worker.environments import Environments, Installed
from farm_worker.linux.sandbox import landlock
from farm_worker.linux.sandbox.choice import SandboxKind, choose_sandbox
from farm_worker.linux.sandbox.view import Bind, View, read_only

LARGE_FILE = 32 * 2**20
"""From this size on, bubblewrap shows the cached file read-only instead of a copy."""


@dataclass(frozen=True)
class WorkerContext:
    """What the attempts of one worker share."""

    settings: Settings
    host: Host
    yard: ScratchRoot
    files: FileCache
    environments: Environments
    kind: SandboxKind | None
    """Of sandbox. None only if the user turned it off."""

    @property
    def memory_share(self) -> int:
        return (
            self.host.memory or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        ) // self.host.slots

    def sandbox(self, view: View) -> list[str]:
        return self.kind.command(self.settings, view) if self.kind else []


def open_site(settings: Settings, host: Host, environments: Environments) -> WorkerContext:
    """The caller closes its yard."""
    kind = choose_sandbox(settings) if host.sandboxed else None
    yard = ScratchRoot(settings.cache / "scratch")
    files = FileCache(settings.cache / "files", incoming=yard.path)
    return WorkerContext(settings, host, yard, files, environments, kind)


@dataclass(frozen=True)
class Workspace:
    scratch: Path
    installed: Installed
    launch: HarnessCommand
    variables: dict[str, str]
    reads: tuple[Path, ...]
    """What it needs to read, beside its environment and its own files."""
    nodes: tuple[Path, ...]
    network: bool
    lent: tuple[Bind, ...]
    """The large files, each over an empty one that holds its place."""
    preloaded: tuple[str, ...]
    """The modules to import ahead of the repro."""

    @property
    def command(self) -> list[str]:
        return [str(self.installed.python), *self.launch.args, *self.preloaded]

    @property
    def refused(self) -> str | None:
        """What only this kind of sandbox refused the repro. A failure may be due to it."""
        return landlock.refusal(self._refusals, self.scratch.with_name("log"))

    @property
    def _refusals(self) -> Path:
        return self.scratch.with_name("refused")

    def view(self) -> View:
        shown = read_only((*self.installed.reads, *self.reads))
        return View((*shown, *furnish(self.scratch), *self.lent), self.nodes, self.network, self._refusals)


@contextmanager
def stage(
    site: WorkerContext,
    work: Work,
    installed: Installed,
    access: Access,
    fetch: Fetch,
    stop: Event,
    *,
    shortcuts: bool,
) -> Iterator[Workspace]:
    """`shortcuts` allows lent files and preloaded modules."""
    setup, lend = work.setup, shortcuts and site.kind is SandboxKind.BUBBLEWRAP
    with (
        site.yard.scratch() as scratch,
        _lay_out(site.files, setup, scratch / "work", fetch, stop, lend) as lent,
    ):
        launch = brief(setup, scratch, access)
        given = {**launch.env, **access.env}
        reads = [*launch.reads, *access.reads, *(certificates(os.environ) if setup.network else ())]
        yield Workspace(
            scratch=scratch,
            installed=installed,
            launch=launch,
            variables=variables_for(setup, work.ordinal, scratch, installed.python, given, os.environ),
            reads=tuple(reads),
            nodes=tuple(access.nodes),
            network=setup.network,
            lent=lent,
            preloaded=modules_to_preload(work, _script_opening(setup, scratch)) if shortcuts else (),
        )


def _script_opening(setup: Setup, scratch: Path) -> str:
    if not isinstance(setup.repro, ScriptRepro) or setup.repro.script not in setup.files:
        return ""
    with (scratch / "work" / setup.repro.script).open(encoding="utf-8-sig", errors="replace") as text:
        return text.read(SCRIPT_OPENING)


@contextmanager
def _lay_out(
    files: FileCache, setup: Setup, folder: Path, fetch: Fetch, stop: Event, lend: bool
) -> Iterator[tuple[Bind, ...]]:
    lent = []
    with ExitStack() as held:
        for name, file in setup.files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if lend and file.size >= LARGE_FILE and not file.executable:
                path.touch()
                lent.append(Bind(held.enter_context(files.use(file, fetch, stop)), path))
            else:
                with files.use(file, fetch, stop) as cached:
                    copy(cached, path, stop)
                path.chmod(0o755 if file.executable else 0o644)
        files.trim()
        yield tuple(lent)
