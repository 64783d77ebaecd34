"""Linux's launcher: a supervisor inside a sandbox, forked from a server where that saves time."""

import os
import pty
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from threading import Event

from farm.records.settings import Settings
from farm.records.setup import Check
from farm_worker.linux.limits import inherited_limit
from farm_worker.linux.sandbox import landlock
from farm_worker.linux.sandbox.choice import SandboxKind
from farm_worker.linux.sandbox.view import Bind, View, read_only, scratch_binds
from farm_worker.linux.server_pool import ServerPool
from farm_worker.linux.supervision import SupervisedProcess, supervise
from farm_worker.process.launcher import Limits, ProcessOutcome, Workspace
from farm_worker.process.log import Log
from farm_worker.process.scratch import ScratchRoot, harvest, kill_residents


class LinuxLauncher:
    inherited_limit = staticmethod(inherited_limit)

    def __init__(self, settings: Settings, root: ScratchRoot, kind: SandboxKind | None) -> None:
        """`kind` is None only if the user turned the sandbox off."""
        self.lends_files = kind is SandboxKind.BUBBLEWRAP
        # Under Landlock, a child can have no namespaces to keep it from its siblings' files.
        self._forks = kind is not SandboxKind.LANDLOCK
        self._sandbox = partial(kind.command, settings) if kind else None
        self._servers = ServerPool(root, self._sandbox)

    def run(
        self, workspace: Workspace, inherited: tuple[int, ...], limits: Limits, log: Log, stop: Event
    ) -> ProcessOutcome | None:
        if self._forks and workspace.preloaded:
            with self._servers.server_for(workspace, limits.memory, stop) as server:
                if server:
                    return server.run(workspace, inherited, limits, log, stop)
        stdout_apart = Check.STDOUT in workspace.work.setup.checks
        with SupervisedProcess(workspace.scratch, stdout_apart=stdout_apart) as process:
            process.spawn(
                self._confine(workspace), workspace.supervisor or workspace.installed.python, inherited
            )
            process.send({"args": workspace.command, "env": workspace.variables, "cwd": str(workspace.cwd)})
            outcome = supervise(process, limits, log, stop)
        harvest(workspace.scratch)
        log.finish()
        return replace(outcome, refused=landlock.refusal(workspace.scratch.with_name("refused"), log.path))

    def interact(self, workspace: Workspace) -> int:
        variables = {"TERM": os.environ.get("TERM", "dumb"), "PS1": r"farm:\W\$ ", **workspace.variables}
        size = shutil.get_terminal_size()
        start = [
            f"stty rows {size.lines} cols {size.columns} 2>/dev/null",
            f"cd {shlex.quote(str(workspace.cwd))} || exit",
            shlex.join(["exec", "env", "--", *map("=".join, variables.items()), "/bin/bash", "--norc"]),
        ]
        sandbox = self._confine(workspace, ends_with_parent=True)
        command = ["/usr/bin/env", "-i", *sandbox, "/bin/sh", "-c", "\n".join(start)]
        try:
            # Never the user's own terminal as the controlling one: a repro could type commands into it.
            if sys.stdin.isatty():
                return os.waitstatus_to_exitcode(pty.spawn(command))
            return subprocess.run(command, start_new_session=True, check=False).returncode
        finally:
            kill_residents(workspace.scratch)

    def release_memory(self) -> None:
        self._servers.release_memory()

    def close(self) -> None:
        self._servers.close()

    def _confine(self, workspace: Workspace, *, ends_with_parent: bool = False) -> list[str]:
        binds = (
            *read_only((*workspace.installed.reads, *workspace.reads)),
            *scratch_binds(workspace.scratch),
            *(Bind(source, at) for at, source in workspace.lent.items()),
        )
        network, refusals = workspace.work.setup.network, workspace.scratch.with_name("refused")
        under_wine = bool(workspace.loader)
        return self.sandbox(View(binds, workspace.nodes, network, refusals, ends_with_parent, under_wine))

    def sandbox(self, view: View) -> list[str]:
        """The words to put before a command."""
        return self._sandbox(view) if self._sandbox else []
