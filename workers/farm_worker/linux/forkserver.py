"""Keeps fork servers (see harness/forkserver.py) for the runs that gain from them."""

import logging
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
_SUBJECT = "openvino"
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
    """Lives in a thread of its own from its start until it is retired or has long been idle.

    One that has `guests` serves those environments too. It stops its imports before OpenVINO, and a child
    then sees its own environment in the place of the server's.
    """

    def __init__(
        self,
        pool: "ForkServers",
        spec: ServerSpec,
        first: Workspace,
        environment: Environment,
        guests: Sequence[Installed],
    ) -> None:
        self._pool, self.spec, self.environment, self.guests = pool, spec, environment, guests
        self._modules = spec.modules[: spec.modules.index(_SUBJECT)] if guests else spec.modules
        self._channel, self._far_channel = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._scratch = Path()
        self._import_output = b""
        self.installed: Installed | None = None
        self.works = False
        self.settled, self.retired = Event(), Event()
        self.users = 0
        self.last_used = time.monotonic()
        self.thread = Thread(target=self._live, args=(first,), name="forkserver", daemon=True)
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
                    "modules": workspace.preloaded[len(self._modules) :],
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
        return (
            replace(outcome, imported_from=self.installed) if workspace.installed in self.guests else outcome
        )

    def serves(self, installed: Installed) -> bool:
        return installed == self.installed or installed in self.guests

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
        if self.installed and workspace.installed in self.guests:
            binds.append(Bind(workspace.installed.root, self.installed.root))
        return [[str(bind.source), str(bind.at)] for bind in sorted(binds, key=lambda one: len(one.at.parts))]

    def _live(self, first: Workspace) -> None:
        try:
            with (
                self._channel,
                self._far_channel,
                first.use(self.environment, self.retired) as installed,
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
        spec, scratch, channel = self.spec, self._scratch, self._far_channel.fileno()
        shown = read_only((*installed.reads, *(guest.root for guest in self.guests), *spec.reads))
        view = View((*shown, *scratch_binds(scratch)), spec.nodes, spec.network)
        process.spawn(self._pool.sandbox(view) if self._pool.sandbox else [], installed.python, [channel])
        self._far_channel.close()
        start = [str(installed.python), str(HARNESS / "boot" / "farm_forkserver.py"), str(channel)]
        variables = {
            name: value.replace(_SCRATCH, str(scratch)).replace(_BIN, str(installed.python.parent))
            for name, value in spec.variables
        }
        process.send({"args": [*start, *self._modules], "env": variables, "cwd": str(scratch / "work")})
        with Log(scratch.with_name("log")) as log:
            limits = Limits(_IMPORT_SECONDS, spec.memory)
            ready = await_ready(process, self._channel, limits, log, self.retired)
        self._import_output = log.path.read_bytes() if ready else b""
        return ready


class ForkServers:
    def __init__(self, root: ScratchRoot, sandbox: Callable[[View], list[str]] | None) -> None:
        self.root, self.sandbox = root, sandbox
        self._guard = Lock()
        self._servers: list[ForkServer] = []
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
            if not server.serves(workspace.installed):  # The environment was rebuilt since.
                server.retired.set()
            yield server if server.works and not server.retired.is_set() else None
        finally:
            with self._guard:
                server.users -= 1
                server.last_used = time.monotonic()

    def retire_idle(self, keep: int = 0) -> None:
        with self._guard:
            self._servers = [one for one in self._servers if one.thread.is_alive()]
            idle = [one for one in self._servers if not one.users and not one.retired.is_set()]
            for server in sorted(idle, key=lambda one: one.last_used, reverse=True)[keep:]:
                server.retired.set()

    def close(self) -> None:
        with self._guard:
            self._closed = True
            servers = list(self._servers)
        for server in servers:
            server.retired.set()
        for server in servers:
            server.thread.join(1)

    def _choose(self, workspace: Workspace, memory: int) -> ForkServer | None:
        spec, environment = _spec_for(workspace, memory), workspace.work.setup.environment
        with self._guard:
            if self._closed:
                return None
            server = self._find(spec, environment)
            if server is None and workspace.work.siblings:
                server = self._start(spec, workspace, environment)
            elif server is None:
                server = self._shared(spec, workspace, environment)
            elif not server.settled.is_set():
                self._start_next(spec, workspace)
            if server is None:
                return None
            server.users += 1
        self.retire_idle(keep=MOST_IDLE)
        return server

    def _shared(self, spec: ServerSpec, workspace: Workspace, environment: Environment) -> ForkServer | None:
        """For an environment with one attempt, as in a run of one row. Only mounts can swap environments."""
        if not self.sandbox or _SUBJECT not in spec.modules:
            return None
        for server in self._serving(spec):
            if workspace.installed in server.guests or server.environment == environment:
                return server
        guests = workspace.alike()
        return self._start(spec, workspace, environment, guests) if guests else None

    def _start_next(self, spec: ServerSpec, workspace: Workspace) -> None:
        """This attempt's core would idle until its server is ready, so it does the next column's imports."""
        packages = workspace.work.setup.environment.packages.keys()
        for environment in workspace.work.upcoming:
            if environment.packages.keys() == packages and self._find(spec, environment) is None:
                self._start(spec, workspace, environment)
                return

    def _find(self, spec: ServerSpec, environment: Environment) -> ForkServer | None:
        """One that has imported this environment's OpenVINO."""
        return next(
            (one for one in self._serving(spec) if one.environment == environment and not one.guests), None
        )

    def _serving(self, spec: ServerSpec) -> Iterator[ForkServer]:
        return (one for one in self._servers if one.spec == spec and not one.retired.is_set())

    def _start(
        self,
        spec: ServerSpec,
        workspace: Workspace,
        environment: Environment,
        guests: Sequence[Installed] = (),
    ) -> ForkServer:
        server = ForkServer(self, spec, workspace, environment, guests)
        self._servers.append(server)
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
