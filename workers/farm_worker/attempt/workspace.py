"""An attempt made ready to start: its files in place, its command, its variables and its view."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Self

from farm.packages.cache_layout import Fetch
from farm.records.files import disk_name
from farm.records.hosts import Host, Platform
from farm.records.protocol import Work
from farm.records.settings import Settings
from farm.records.setup import ScriptRepro, Setup
from farm_worker.attempt.emulation import emulation
from farm_worker.attempt.file_cache import FileCache
from farm_worker.attempt.harness_request import prepare_harness, write_request
from farm_worker.attempt.preloading import SCRIPT_OPENING, modules_to_preload
from farm_worker.attempt.variables import certificates, variables_for, with_oneapi
from farm_worker.devices.access import Access
from farm_worker.environments import Environments, Installed
from farm_worker.linux import LinuxLauncher, WineLauncher, choose_sandbox
from farm_worker.process.launcher import HARNESS, Launcher, Workspace
from farm_worker.process.scratch import ScratchRoot, copy

LARGE_FILE = 32 * 2**20
"""From this size on, a launcher that can do so shows the cached file instead of a copy."""


@dataclass(frozen=True)
class WorkerContext:
    """What the attempts of one worker share."""

    settings: Settings
    host: Host
    root: ScratchRoot
    files: FileCache
    environments: Environments
    launcher: Launcher
    """That of the host's own platform."""
    wine: Launcher

    @classmethod
    def open(cls, settings: Settings, host: Host, environments: Environments) -> Self:
        prepare_harness()
        sandbox = choose_sandbox(settings) if host.sandboxed else None
        root = ScratchRoot(settings.cache / "scratch")
        files = FileCache(settings.cache / "files", incoming=root.path)
        linux = LinuxLauncher(settings, root, sandbox)
        return cls(settings, host, root, files, environments, linux, WineLauncher(settings, root, linux))

    def launcher_for(self, setup: Setup) -> Launcher:
        return self.wine if setup.environment.platform is Platform.WINDOWS else self.launcher

    def close(self) -> None:
        self.launcher.close()
        self.root.close()


@contextmanager
def prepare_workspace(
    context: WorkerContext,
    work: Work,
    installed: Installed,
    access: Access,
    fetch: Fetch,
    stop: Event,
    *,
    shortcuts: bool,
) -> Iterator[Workspace]:
    """`shortcuts` allows lent files and preloaded modules."""
    setup, lend = work.setup, shortcuts and context.launcher.lends_files
    with (
        context.root.scratch() as scratch,
        _lay_out(context.files, setup, scratch / "work", fetch, stop, lend) as lent,
        emulation(context.settings, setup, access, scratch, stop) as access,
    ):
        cwd = scratch / "work" / (setup.folder or "")
        cwd.mkdir(parents=True, exist_ok=True)
        reads = [HARNESS, *access.reads, *(certificates(os.environ) if setup.network else ())]
        given = with_oneapi(access.env, installed.python, installed.packages)
        yield Workspace(
            work=work,
            scratch=scratch,
            installed=installed,
            request=write_request(setup, scratch, access),
            cwd=cwd,
            variables=variables_for(setup, work.ordinal, scratch, installed.python, given, os.environ),
            reads=tuple(reads),
            nodes=access.nodes,
            lent=lent,
            preloaded=modules_to_preload(work, _script_opening(setup, scratch)) if shortcuts else (),
            use=lambda environment, until: context.environments.use(environment, fetch, until),
            alike=lambda one: context.environments.alike(one, work.others),
        )


def _script_opening(setup: Setup, scratch: Path) -> str:
    if not isinstance(setup.repro, ScriptRepro) or setup.repro.script not in setup.files:
        return ""
    with (scratch / "work" / setup.repro.script).open(encoding="utf-8-sig", errors="replace") as text:
        return text.read(SCRIPT_OPENING)


@contextmanager
def _lay_out(
    files: FileCache, setup: Setup, folder: Path, fetch: Fetch, stop: Event, lend: bool
) -> Iterator[dict[Path, Path]]:
    lent = {}
    files.gather(setup.files.values(), fetch, stop)
    paths = {name: folder / os.fsdecode(disk_name(name)) for name in setup.files}
    for parent in set(map(os.path.dirname, paths.values())):
        os.makedirs(parent, exist_ok=True)
    with ExitStack() as held:
        for name, file in setup.files.items():
            path = paths[name]
            if lend and file.size >= LARGE_FILE and not file.executable:
                path.touch()
                lent[path] = held.enter_context(files.use(file, fetch, stop))
            else:
                with files.use(file, fetch, stop) as cached:
                    copy(cached, path, stop)
                path.chmod(0o755 if file.executable else 0o644)
        for name in setup.empty_folders:
            with suppress(FileExistsError, NotADirectoryError):  # `prepare` may have put a file in its place.
                (folder / os.fsdecode(disk_name(name))).mkdir(parents=True)
        files.trim()
        yield lent
