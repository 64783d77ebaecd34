"""Keeps fork servers for the runs that gain from them."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from threading import Event, Lock

from farm.packages.cache_layout import Installed
from farm.records.builds import Environment
from farm.stopping import check
from farm_worker.linux.forkserver import SUBJECT, ForkServer, ServerSpec
from farm_worker.linux.sandbox.view import View
from farm_worker.process.launcher import Workspace
from farm_worker.process.scratch import ScratchRoot

MOST_IDLE = 4

Lease = AbstractContextManager[ForkServer | None]
"""Gives a ready server, or None where a fresh process is needed or no dearer."""


class ServerPool:
    def __init__(self, root: ScratchRoot, sandbox: Callable[[View], list[str]] | None) -> None:
        self.root, self.sandbox = root, sandbox
        self._closed = False
        self._guard = Lock()
        self._servers: list[ForkServer] = []

    def server_for(self, workspace: Workspace, memory: int, stop: Event) -> Lease:
        spec, environment = ServerSpec.of(workspace, memory), workspace.work.setup.environment

        def choose() -> ForkServer | None:
            if own := self._own(spec, environment):
                if not own.settled.is_set():
                    self._start_next(spec, workspace)
                return own
            if workspace.work.siblings:
                return self._start(spec, workspace, environment)
            return self._shared(spec, workspace, environment, workspace.installed)

        return self._lease(choose, workspace.installed, stop)

    def parent_for(self, server: ForkServer, first: Workspace, installed: Installed) -> Lease:
        def choose() -> ForkServer | None:
            return None if server.guests else self._shared(server.spec, first, server.environment, installed)

        return self._lease(choose, installed, server.retired)

    def _retire_idle(self, keep: int) -> None:
        with self._guard:
            self._servers = [one for one in self._servers if one.thread.is_alive()]
            idle = [one for one in self._servers if not one.users and not one.retired.is_set()]
            for server in sorted(idle, key=lambda one: one.last_used, reverse=True)[keep:]:
                server.retired.set()

    def release_memory(self) -> None:
        """A shared server ends once its children have, so it need not be idle yet."""
        self._retire_idle(keep=0)
        for server in self._servers:
            if server.guests:
                server.retired.set()

    def close(self) -> None:
        with self._guard:
            self._closed = True
            servers = list(self._servers)
        for server in servers:
            server.retired.set()
        for server in servers:
            server.thread.join(1)

    @contextmanager
    def _lease(
        self, choose: Callable[[], ForkServer | None], installed: Installed, stop: Event
    ) -> Iterator[ForkServer | None]:
        with self._guard:
            if server := None if self._closed else choose():
                server.users += 1
        if server is None:
            yield None
            return
        try:
            self._retire_idle(keep=MOST_IDLE)
            while not server.settled.wait(0.05):
                check(stop)
            if not server.serves(installed):  # The environment was rebuilt since.
                server.retired.set()
            yield server if server.works and not server.retired.is_set() else None
        finally:
            with self._guard:
                server.users -= 1
                server.last_used = time.monotonic()

    def _own(self, spec: ServerSpec, environment: Environment) -> ForkServer | None:
        """One that has imported this environment's OpenVINO."""
        found = (one for one in self._serving(spec) if one.environment == environment and not one.guests)
        return next(found, None)

    def _shared(
        self, spec: ServerSpec, workspace: Workspace, environment: Environment, installed: Installed
    ) -> ForkServer | None:
        """One that has made the imports before OpenVINO. It needs a sandbox, to swap the environments."""
        if not self.sandbox or SUBJECT not in spec.modules:
            return None
        for server in self._serving(spec):
            if server.guests and (installed in server.guests or server.environment == environment):
                return server
        guests = workspace.alike(installed)
        return self._start(spec, workspace, environment, guests) if guests else None

    def _start_next(self, spec: ServerSpec, workspace: Workspace) -> None:
        """This attempt's core would idle until its server is ready, so it does the next column's imports."""
        packages = workspace.work.setup.environment.packages.keys()
        for environment in workspace.work.upcoming:
            if environment.packages.keys() == packages and self._own(spec, environment) is None:
                self._start(spec, workspace, environment)
                return

    def _serving(self, spec: ServerSpec) -> Iterator[ForkServer]:
        return (one for one in self._servers if one.spec == spec and not one.retired.is_set())

    def _start(
        self, spec: ServerSpec, first: Workspace, environment: Environment, guests: Sequence[Installed] = ()
    ) -> ForkServer:
        self._servers.append(server := ForkServer(self, spec, first, environment, guests))
        return server
