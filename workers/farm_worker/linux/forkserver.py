"""The worker's end of one fork server (see harness/forkserver.py)."""

import logging
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event, Thread
from typing import Protocol, Self

from farm.packages.cache_layout import Installed
from farm.records.builds import Environment
from farm_worker.linux.sandbox.view import (
    Bind,
    View,
    is_temporary,
    read_only,
    scratch_binds,
    temporary_folders,
)
from farm_worker.linux.supervision import SupervisedProcess, await_ready, supervise
from farm_worker.process.launcher import HARNESS, Limits, ProcessOutcome, Workspace
from farm_worker.process.log import Log
from farm_worker.process.scratch import ScratchRoot, harvest

IDLE_SECONDS = 30
SUBJECT = "openvino"

_LOADED_BY_SUBJECT = ("argparse", "email.parser", "ipaddress", "logging", "tempfile")
"""Not `ssl`, as the order of native libraries can matter. Not `importlib.metadata`, which only some
releases load, and which a script may use after a bare `import importlib`."""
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

    @classmethod
    def of(cls, workspace: Workspace, memory: int) -> Self:
        scratch, programs = str(workspace.scratch), str(workspace.installed.python.parent)
        variables = (
            (name, value.replace(scratch, _SCRATCH).replace(programs, _BIN))
            for name, value in sorted(workspace.variables.items())
        )
        return cls(
            run=workspace.work.run,
            modules=workspace.preloaded,
            variables=tuple(variables),
            reads=(*workspace.reads, *workspace.lent.values()),
            nodes=workspace.nodes,
            network=workspace.work.setup.network,
            memory=memory,
        )

    def variables_in(self, scratch: Path, installed: Installed) -> dict[str, str]:
        return {
            name: value.replace(_SCRATCH, str(scratch)).replace(_BIN, str(installed.python.parent))
            for name, value in self.variables
        }


class Pool(Protocol):
    root: ScratchRoot
    sandbox: Callable[[View], list[str]] | None

    def parent_for(
        self, server: "ForkServer", first: Workspace, installed: Installed
    ) -> AbstractContextManager["ForkServer | None"]: ...


class ForkServer:
    """Lives in a thread of its own from its start until it is retired or has long been idle.

    One that has `guests` serves those environments too, and stops its imports before OpenVINO. Each child
    sees its own environment in the place of the server's. A child may be an attempt, or a further server.
    """

    def __init__(
        self,
        pool: Pool,
        spec: ServerSpec,
        first: Workspace,
        environment: Environment,
        guests: Sequence[Installed],
    ) -> None:
        self._pool, self.spec, self.environment, self.guests = pool, spec, environment, guests
        self._modules = spec.modules[: spec.modules.index(SUBJECT)] if guests else spec.modules
        self._channel, self._far_channel = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._parent: ForkServer | None = None
        self._scratch = self._folder = Path()
        """Where the server sees its scratch folder, and where the worker does."""
        self._import_output = b""
        self.installed: Installed | None = None
        self.works = False
        self.settled, self.retired = Event(), Event()
        self.users = 0
        self.last_used = time.monotonic()
        self.thread = Thread(target=self._live, args=(first,), name="forkserver", daemon=True)
        self.thread.start()

    def serves(self, installed: Installed) -> bool:
        return installed == self.installed or installed in self.guests

    def run(
        self, workspace: Workspace, inherited: tuple[int, ...], limits: Limits, log: Log, stop: Event
    ) -> ProcessOutcome | None:
        """None if the server failed."""
        scratch, installed = workspace.scratch, workspace.installed
        origin = (self._parent or self).installed or installed
        log.write(self._import_output)
        with self._holding(scratch), SupervisedProcess(scratch) as process:
            process.fork_from(self._channel, inherited)
            # PATH must lead to `sys.executable`, as it does in a fresh process.
            variables = self.spec.variables_in(scratch, origin)
            start = {"request": str(workspace.request), "cwd": str(workspace.cwd), "env": variables}
            process.send(start | self._order(scratch, installed, workspace.lent))
            outcome = supervise(process, limits, log, stop)
        if outcome.lost:
            logger.info("A forked attempt %s", outcome.lost)
            self.works = False
            return None
        harvest(scratch)
        return replace(outcome, imported_from=None if origin == installed else origin)

    @contextmanager
    def _holding(self, scratch: Path) -> Iterator[Path]:
        """Moves a child's folder into the sandbox, once the worker has nothing more to write there."""
        moved = scratch
        if self._pool.sandbox:
            (scratch / "root").mkdir()
            moved = scratch.rename(self._folder / scratch.parent.name)
        try:
            yield moved
        finally:
            moved.rename(scratch)

    def _order(self, scratch: Path, installed: Installed, lent: Mapping[Path, Path]) -> dict[str, object]:
        """What a child with this folder and environment must mount and import."""
        binds = self._binds(scratch, installed, lent) if self._pool.sandbox else []
        in_order = sorted(binds, key=lambda one: len(one.at.parts))
        return {
            "mounts": [[str(bind.source), str(bind.at)] for bind in in_order],
            "network": self.spec.network,
            "modules": self.spec.modules[len(self._modules) :],
        }

    def _binds(self, scratch: Path, installed: Installed, lent: Mapping[Path, Path]) -> list[Bind]:
        moved, first = self._scratch / scratch.parent.name, self._parent or self
        hidden = list(filter(is_temporary, (*installed.reads, *self.spec.reads)))
        stands_in = first.installed if first.installed != installed else None
        return [
            *temporary_folders(moved),
            *(read_only(hidden) if hidden else ()),
            *([Bind(installed.root, stands_in.root)] if stands_in else []),
            Bind(moved / "root", self._pool.root.path),
            # Modules may have noted a server's HOME and TMPDIR while they were imported.
            *(Bind(moved, at) for at in {scratch, self._scratch, first._scratch}),
            *(Bind(source, at) for at, source in lent.items()),
        ]

    def _live(self, first: Workspace) -> None:
        try:
            with self._channel, self._far_channel, ExitStack() as held:
                self.installed = installed = held.enter_context(first.use(self.environment, self.retired))
                self._scratch = self._folder = held.enter_context(self._pool.root.scratch())
                if parent := held.enter_context(self._pool.parent_for(self, first, installed)):
                    self._parent, self._folder = parent, held.enter_context(parent._holding(self._scratch))
                process = held.enter_context(SupervisedProcess(self._scratch))
                self._start(process, installed)
                self.works = self._imports(process)
                self.last_used = time.monotonic()
                self.settled.set()
                if not self.works:
                    process.end()
                    if parent and (not process.started or (process.answer or "").startswith("failed")):
                        parent.retired.set()
                self._await_the_end()
        except Exception as error:  # Whatever it was, a fresh process will meet it again and report it.
            logger.debug("A fork server ended: %r", error)
        finally:
            self.works = False
            self.retired.set()
            self.settled.set()

    def _start(self, process: SupervisedProcess, installed: Installed) -> None:
        spec, scratch, channel = self.spec, self._scratch, self._far_channel.fileno()
        order: dict[str, object] = {
            "env": spec.variables_in(scratch, installed),
            "cwd": str(scratch / "work"),
        }
        if self._parent:
            process.fork_from(self._parent._channel, [channel])
            order |= self._parent._order(scratch, installed, {})
        else:
            shown = read_only((*installed.reads, *(guest.root for guest in self.guests), *spec.reads))
            view = View((*shown, *scratch_binds(scratch)), spec.nodes, spec.network)
            process.spawn(self._pool.sandbox(view) if self._pool.sandbox else [], installed.python, [channel])
            start = HARNESS / "boot" / "farm_forkserver.py"
            args = [str(installed.python), str(start), str(channel), *self._modules]
            order["args"] = [*args, *_LOADED_BY_SUBJECT] if self.guests else args
        self._far_channel.close()
        process.send(order)

    def _imports(self, process: SupervisedProcess) -> bool:
        with Log(self._scratch.with_name("log")) as log:
            log.write(self._parent._import_output if self._parent else b"")
            limits = Limits(_IMPORT_SECONDS, self.spec.memory)
            ready = await_ready(process, self._channel, limits, log, self.retired)
        self._import_output = log.path.read_bytes() if ready else b""
        return ready

    def _await_the_end(self) -> None:
        # One that failed stays on record as long, so that it is not tried for every attempt.
        while not self.retired.wait(IDLE_SECONDS / 4):
            if not self.users and time.monotonic() - self.last_used >= IDLE_SECONDS:
                self.retired.set()
        while self.users:  # Their processes would end with this one.
            time.sleep(0.005)
