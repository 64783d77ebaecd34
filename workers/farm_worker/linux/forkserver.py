"""Keeps fork servers (see harness/forkserver.py) for the runs that gain from them."""

import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock, Thread

from farm.records.builds import Environment
from farm.records.protocol import Work
from farm.stopping import check
from farm_worker.attempt.file_cache import Fetch
from farm_worker.attempt.harness_request import HARNESS
from farm_worker.attempt.log import Log
from farm_worker.attempt.scratch import furnish, harvest, temporary_folders
from farm_worker.attempt.workspace import WorkerContext, Workspace
from farm_worker.environments import Installed
from farm_worker.linux.sandbox.choice import SandboxKind
from farm_worker.linux.sandbox.view import Bind, View, read_only
from farm_worker.linux.supervision import Limits, ProcessOutcome, SupervisedProcess, await_word, supervise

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


class ForkServer:
    """Lives in a thread of its own from its start until it is retired or has long been idle."""

    def __init__(
        self, site: WorkerContext, recipe: ServerSpec, environment: Environment, fetch: Fetch
    ) -> None:
        self._site, self._recipe = site, recipe
        self._channel, self._far_channel = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._scratch = Path()
        self._import_output = b""
        self.installed: Installed | None = None
        self.works = False
        self.settled, self.retired = Event(), Event()
        self.users = 0
        self.last_used = time.monotonic()
        self.thread = Thread(target=self._live, args=(environment, fetch), name="forkserver", daemon=True)
        self.thread.start()

    def run(
        self, staged: Workspace, inherited: tuple[int, ...], limits: Limits, log: Log, stop: Event
    ) -> ProcessOutcome | None:
        """None if the server let the attempt down."""
        used, mounts = staged.scratch, []
        if self._site.kind:
            # Only now, when the worker has nothing more to write there, does the sandbox get to see it.
            (used / "yard").mkdir()
            used = used.rename(self._scratch / staged.scratch.parent.name)
            mounts = self._mounts(staged, used)
        log.write(self._import_output)
        try:
            with SupervisedProcess(staged.scratch) as kept:
                kept.fork_from(self._channel, inherited)
                kept.order(
                    {
                        "request": str(staged.launch.request),
                        "cwd": str(staged.launch.cwd),
                        "env": staged.variables,
                        "mounts": mounts,
                        "network": staged.network,
                    }
                )
                outcome = supervise(kept, limits, log, stop)
        finally:
            used.rename(staged.scratch)
        if outcome.lost:
            logger.info("A forked attempt %s", outcome.lost)
            self.works = False
            return None
        harvest(staged.scratch)
        return outcome

    def _mounts(self, staged: Workspace, moved: Path) -> list[list[str]]:
        temporary = temporary_folders(moved)
        binds = [
            *temporary,
            *(
                bind
                for bind in read_only((*staged.installed.reads, *staged.reads))
                if any(bind.at.is_relative_to(folder.at) for folder in temporary)
            ),
            Bind(moved / "yard", self._site.yard.path),
            Bind(moved, staged.scratch),
            # Modules may have noted the server's HOME and TMPDIR while they were imported.
            Bind(moved, self._scratch),
            *staged.lent,
        ]
        return [[str(bind.source), str(bind.at)] for bind in sorted(binds, key=lambda one: len(one.at.parts))]

    def _live(self, environment: Environment, fetch: Fetch) -> None:
        site = self._site
        try:
            with (
                self._channel,
                self._far_channel,
                site.environments.use(environment, fetch, self.retired) as installed,
                site.yard.scratch() as self._scratch,
                SupervisedProcess(self._scratch) as kept,
            ):
                self.installed = installed
                self.works = self._start(kept, installed)
                self.last_used = time.monotonic()
                self.settled.set()
                if not self.works:
                    kept.end()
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

    def _start(self, kept: SupervisedProcess, installed: Installed) -> bool:
        recipe, scratch, channel = self._recipe, self._scratch, self._far_channel.fileno()
        shown = read_only((*installed.reads, *recipe.reads))
        view = View((*shown, *furnish(scratch)), recipe.nodes, recipe.network)
        kept.spawn(self._site.sandbox(view), installed.python, [channel])
        self._far_channel.close()
        start = [str(installed.python), str(HARNESS / "boot" / "farm_forkserver.py"), str(channel)]
        variables = {
            name: value.replace(_SCRATCH, str(scratch)).replace(_BIN, str(installed.python.parent))
            for name, value in recipe.variables
        }
        kept.order({"args": [*start, *recipe.modules], "env": variables, "cwd": str(scratch / "work")})
        with Log(scratch.with_name("log")) as log:
            limits = Limits(_IMPORT_SECONDS, self._site.memory_share)
            ready = await_word(kept, self._channel, limits, log, self.retired)
        self._import_output = log.path.read_bytes() if ready else b""
        return ready


class ForkServers:
    def __init__(self, site: WorkerContext) -> None:
        self._site = site
        self._guard = Lock()
        self._servers: dict[tuple[ServerSpec, str], ForkServer] = {}
        self._closed = False

    @contextmanager
    def server_for(
        self, work: Work, staged: Workspace, fetch: Fetch, stop: Event
    ) -> Iterator[ForkServer | None]:
        """A ready server, or None where a fresh process is needed or no dearer."""
        server = self._choose(work, staged, fetch)
        if server is None:
            yield None
            return
        try:
            while not server.settled.wait(0.05):
                check(stop)
            if server.installed != staged.installed:  # The environment was rebuilt, so its imports are old.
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

    def _choose(self, work: Work, staged: Workspace, fetch: Fetch) -> ForkServer | None:
        # Under Landlock, a child can have no namespaces to keep it from its siblings' files.
        if not staged.preloaded or self._site.kind is SandboxKind.LANDLOCK:
            return None
        recipe, environment = _recipe_for(work, staged), work.setup.environment
        with self._guard:
            server = self._find(recipe, environment)
            if self._closed or (server is None and not work.siblings):
                return None
            if server is None:
                server = self._start(recipe, environment, fetch)
            elif not server.settled.is_set():
                self._start_next(recipe, work, fetch)
            server.users += 1
        self.retire_idle(keep=MOST_IDLE)
        return server

    def _start_next(self, recipe: ServerSpec, work: Work, fetch: Fetch) -> None:
        """This attempt's core would idle until its server is ready, so it does the next column's imports."""
        packages = work.setup.environment.packages.keys()
        for environment in work.upcoming:
            if environment.packages.keys() == packages and self._find(recipe, environment) is None:
                self._start(recipe, environment, fetch)
                return

    def _find(self, recipe: ServerSpec, environment: Environment) -> ForkServer | None:
        server = self._servers.get((recipe, environment.digest()))
        return None if server is None or server.retired.is_set() else server

    def _start(self, recipe: ServerSpec, environment: Environment, fetch: Fetch) -> ForkServer:
        server = self._servers[recipe, environment.digest()] = ForkServer(
            self._site, recipe, environment, fetch
        )
        return server


def _recipe_for(work: Work, staged: Workspace) -> ServerSpec:
    variables = (
        (
            name,
            value.replace(str(staged.scratch), _SCRATCH).replace(str(staged.installed.python.parent), _BIN),
        )
        for name, value in sorted(staged.variables.items())
    )
    return ServerSpec(
        run=work.run,
        modules=staged.preloaded,
        variables=tuple(variables),
        reads=(*staged.reads, *(bind.source for bind in staged.lent)),
        nodes=staged.nodes,
        network=staged.network,
    )
