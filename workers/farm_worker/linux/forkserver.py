"""Keeps fork servers (see harness/forkserver.py) for the runs that gain from them."""

import logging
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock, Thread

from farm.packages.cache_layout import Installed
from farm.records.builds import Environment
from farm.stopping import check
from farm_worker.linux.sandbox.view import Bind, View, read_only, scratch_binds, temporary_folders
from farm_worker.linux.supervision import SupervisedProcess, await_ready, supervise
from farm_worker.process.launcher import HARNESS, Limits, ProcessOutcome, Workspace
from farm_worker.process.log import Log
from farm_worker.process.scratch import ScratchRoot, harvest

MOST_IDLE = 4
IDLE_SECONDS = 30

_IMPORT_SECONDS = 120
# No variable can hold a NUL, so these stand for nothing else.
_SCRATCH, _BIN = "\0scratch", "\0bin"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServerSpec:
    """All that the attempts of one server have in common, beside their environment."""

    run: int
    modules: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]
    reads: tuple[Path, ...]
    nodes: tuple[Path, ...]
    network: bool
    memory: int


class ForkServer:
    """Lives in a thread of its own from its start until it is retired or has long been idle."""

    def __init__(
        self, pool: "ForkServers", spec: ServerSpec, first: Workspace, environment: Environment
    ) -> None:
        self._pool, self._spec = pool, spec
        self._channel, self._far_channel = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._scratch = Path()
        self._import_output = b""
        self.installed: Installed | None = None
        self.works = False
        self.settled, self.retired = Event(), Event()
        self.users = 0
        self.last_used = time.monotonic()
        self.thread = Thread(target=self._live, args=(first, environment), name="forkserver", daemon=True)
        self.thread.start()

    def run(
        self, workspace: Workspace, inherited: tuple[int, ...], limits: Limits, log: Log, stop: Event
    ) -> ProcessOutcome | None:
        """None if the server failed."""
        used, mounts, network = workspace.scratch, [], workspace.work.setup.network
        if self._pool.sandbox:
            # Only now, when the worker has nothing more to write there, does the sandbox get to see it.
            (used / "root").mkdir()
            used = used.rename(self._scratch / workspace.scratch.parent.name)
            mounts = self._mounts(workspace, used)
        log.write(self._import_output)
        try:
            with SupervisedProcess(workspace.scratch) as process:
                process.fork_from(self._channel, inherited)
                start = {
                    "request": str(workspace.request),
                    "cwd": str(workspace.cwd),
                    "env": workspace.variables,
                }
                process.send({**start, "mounts": mounts, "network": network})
                outcome = supervise(process, limits, log, stop)
        finally:
            used.rename(workspace.scratch)
        if outcome.lost:
            logger.info("A forked attempt %s", outcome.lost)
            self.works = False
            return None
        harvest(workspace.scratch)
        return outcome

    def _mounts(self, workspace: Workspace, moved: Path) -> list[list[str]]:
        temporary = temporary_folders(moved)
        shown = read_only((*workspace.installed.reads, *workspace.reads))
        binds = [
            *temporary,
            *(bind for bind in shown if any(bind.at.is_relative_to(folder.at) for folder in temporary)),
            Bind(moved / "root", self._pool.root.path),
            Bind(moved, workspace.scratch),
            # Modules may have noted the server's HOME and TMPDIR while they were imported.
            Bind(moved, self._scratch),
            *(Bind(source, at) for at, source in workspace.lent.items()),
        ]
        return [[str(bind.source), str(bind.at)] for bind in sorted(binds, key=lambda one: len(one.at.parts))]

    def _live(self, first: Workspace, environment: Environment) -> None:
        try:
            with (
                self._channel,
                self._far_channel,
                first.use(environment, self.retired) as installed,
                self._pool.root.scratch() as self._scratch,
                SupervisedProcess(self._scratch) as process,
            ):
                self.installed = installed
                self.works = self._start(process, installed)
                self.last_used = time.monotonic()
                self.settled.set()
                if not self.works:
                    process.end()
                # One that failed stays on record as long, so that it is not tried for every attempt.
                while self.users or time.monotonic() - self.last_used < IDLE_SECONDS:
                    check(self.retired, after=IDLE_SECONDS / 4)
                self.retired.set()
        except Exception as error:  # Whatever it was, a fresh process will meet it again and report it.
            logger.debug("A fork server ended: %r", error)
        finally:
            self.works = False
            self.retired.set()
            self.settled.set()

    def _start(self, process: SupervisedProcess, installed: Installed) -> bool:
        spec, scratch, channel = self._spec, self._scratch, self._far_channel.fileno()
        shown = read_only((*installed.reads, *spec.reads))
        view = View((*shown, *scratch_binds(scratch)), spec.nodes, spec.network)
        process.spawn(self._pool.sandbox(view) if self._pool.sandbox else [], installed.python, [channel])
        self._far_channel.close()
        start = [str(installed.python), str(HARNESS / "boot" / "farm_forkserver.py"), str(channel)]
        variables = {
            name: value.replace(_SCRATCH, str(scratch)).replace(_BIN, str(installed.python.parent))
            for name, value in spec.variables
        }
        process.send({"args": [*start, *spec.modules], "env": variables, "cwd": str(scratch / "work")})
        with Log(scratch.with_name("log")) as log:
            limits = Limits(_IMPORT_SECONDS, spec.memory)
            ready = await_ready(process, self._channel, limits, log, self.retired)
        self._import_output = log.path.read_bytes() if ready else b""
        return ready


class ForkServers:
    def __init__(self, root: ScratchRoot, sandbox: Callable[[View], list[str]] | None) -> None:
        self.root, self.sandbox = root, sandbox
        self._guard = Lock()
        self._servers: dict[tuple[ServerSpec, str], ForkServer] = {}
        self._closed = False

    @contextmanager
    def server_for(self, workspace: Workspace, memory: int, stop: Event) -> Iterator[ForkServer | None]:
        """A ready server, or None where a fresh process is needed or no dearer."""
        server = self._choose(workspace, memory)
        if server is None:
            yield None
            return
        try:
            while not server.settled.wait(0.05):
                check(stop)
            if server.installed != workspace.installed:  # Its environment was rebuilt since.
                server.retired.set()
            yield server if server.works and not server.retired.is_set() else None
        finally:
            with self._guard:
                server.users -= 1
                server.last_used = time.monotonic()

    def retire_idle(self, keep: int = 0) -> None:
        with self._guard:
            self._servers = {key: one for key, one in self._servers.items() if one.thread.is_alive()}
            idle = [one for one in self._servers.values() if not one.users and not one.retired.is_set()]
            for server in sorted(idle, key=lambda one: one.last_used, reverse=True)[keep:]:
                server.retired.set()

    def close(self) -> None:
        with self._guard:
            self._closed = True
            servers = list(self._servers.values())
        for server in servers:
            server.retired.set()
        for server in servers:
            server.thread.join(1)

    def _choose(self, workspace: Workspace, memory: int) -> ForkServer | None:
        spec, environment = _spec_for(workspace, memory), workspace.work.setup.environment
        with self._guard:
            server = self._find(spec, environment)
            if self._closed or (server is None and not workspace.work.siblings):
                return None
            if server is None:
                server = self._start(spec, workspace, environment)
            elif not server.settled.is_set():
                self._start_next(spec, workspace)
            server.users += 1
        self.retire_idle(keep=MOST_IDLE)
        return server

    def _start_next(self, spec: ServerSpec, workspace: Workspace) -> None:
        """This attempt's core would idle until its server is ready, so it does the next column's imports."""
        packages = workspace.work.setup.environment.packages.keys()
        for environment in workspace.work.upcoming:
            if environment.packages.keys() == packages and self._find(spec, environment) is None:
                self._start(spec, workspace, environment)
                return

    def _find(self, spec: ServerSpec, environment: Environment) -> ForkServer | None:
        server = self._servers.get((spec, environment.digest()))
        return None if server is None or server.retired.is_set() else server

    def _start(self, spec: ServerSpec, workspace: Workspace, environment: Environment) -> ForkServer:
        server = self._servers[spec, environment.digest()] = ForkServer(self, spec, workspace, environment)
        return server


def _spec_for(workspace: Workspace, memory: int) -> ServerSpec:
    scratch, programs = str(workspace.scratch), str(workspace.installed.python.parent)
    variables = (
        (name, value.replace(scratch, _SCRATCH).replace(programs, _BIN))
        for name, value in sorted(workspace.variables.items())
    )
    return ServerSpec(
        run=workspace.work.run,
        modules=workspace.preloaded,
        variables=tuple(variables),
        reads=(*workspace.reads, *workspace.lent.values()),
        nodes=workspace.nodes,
        network=workspace.work.setup.network,
        memory=memory,
    )
