"""Starts a process under a supervisor, holds it to its limits, and says how it ended."""

import contextlib
import io
import marshal
import os
import select
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

import psutil

from farm.records.observation import Ending
from farm.stopping import check
from farm_worker.linux.clock import Stopwatch
from farm_worker.linux.limits import is_full, oom_kills
from farm_worker.process.launcher import HARNESS, Limits, ProcessOutcome, signal_name
from farm_worker.process.log import Log
from farm_worker.process.scratch import kill_residents

_TICK = 0.05
_CENSUS_SECONDS = 1
"""Finding the processes of a tree reads all of /proc: it is done this often, or when memory goes fast."""
_GRACE_SECONDS = 0.5
_CHUNK = 2**16
_CREDENTIALS = struct.Struct("3i")


class SupervisedProcess(contextlib.AbstractContextManager["SupervisedProcess"]):
    """The worker's end of a supervisor (see harness/supervisor.py). Leaving it ends every process below."""

    def __init__(self, scratch: Path, *, stdout_apart: bool = False) -> None:
        """Only one pipe keeps stdout and stderr in their exact order, so they share it by default."""
        self._scratch = scratch
        self.control, self._far_control = socket.socketpair()
        # The kernel then names the supervisor by its process id on this side of the sandbox.
        self.control.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self.output, self._far_output = _pipe()
        self.stdout: io.FileIO | None
        self.stdout, self._far_stdout = _pipe() if stdout_apart else (None, self._far_output)
        self._child: subprocess.Popen[bytes] | None = None
        self._heard = b""
        self.supervisor: psutil.Process | None = None
        self.gone = False

    def spawn(self, sandbox: Sequence[str], python: Path, inherited: Sequence[int]) -> None:
        control = self._far_control.fileno()
        self._child = subprocess.Popen(
            [*sandbox, python, "-I", "-S", "-B", HARNESS / "supervisor.py", str(control)],
            # A job's variables travel in the order: LD_PRELOAD must never reach bubblewrap.
            env={"HOME": str(self._scratch / "home")},
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=self._far_stdout,
            stderr=self._far_output,
            pass_fds=(control, *inherited),
            start_new_session=True,
        )

    def fork_from(self, server: socket.socket, inherited: Sequence[int]) -> None:
        with contextlib.suppress(OSError):  # A dead server shows as a supervisor that never answers.
            socket.send_fds(
                server, [b"."], [self._far_control.fileno(), self._far_output.fileno(), *inherited]
            )

    def send(self, order: Mapping[str, object]) -> None:
        self._far_control.close()
        self._far_output.close()
        self._far_stdout.close()
        with contextlib.suppress(ConnectionError):
            self.control.sendall(marshal.dumps(dict(order), 2))  # Every Python reads version 2.

    def listen(self) -> None:
        try:
            said, notes, _, _ = self.control.recvmsg(4096, socket.CMSG_SPACE(_CREDENTIALS.size))
        except ConnectionError:
            said, notes = b"", []
        if said and not self._heard:
            with contextlib.suppress(psutil.Error):
                self.supervisor = psutil.Process(_CREDENTIALS.unpack(notes[0][2])[0])
        self._heard = (self._heard + said)[:4096]
        self.gone = not said

    @property
    def started(self) -> bool:
        return bool(self._heard)

    @property
    def answer(self) -> str | None:
        lines = self._heard.decode(errors="replace").split("\n")
        return lines[1] if len(lines) > 2 else None

    def end(self) -> None:
        """Asks the supervisor to kill everything, and does so by force if it cannot."""
        self._far_control.close()
        self.control.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (
            self.answer is None and not self.gone and _readable([self.control], deadline - time.monotonic())
        ):
            self.listen()
        if self.answer is None:
            root = self.supervisor
            with contextlib.suppress(psutil.Error):
                for process in [*root.children(recursive=True), root] if root else []:
                    with contextlib.suppress(psutil.Error):
                        process.kill()
            kill_residents(self._scratch)
            self.gone = True

    def __exit__(self, *_: object) -> None:
        if self.answer is None and not self.gone:
            self.end()
        if self._child:
            if self.answer is None:
                self._child.kill()
            # The kernel takes a while to dismantle a sandbox, and nothing has to wait for that.
            Thread(target=self._child.wait, name="reaper", daemon=True).start()
        for end in (self.control, self.output, self._far_control, self._far_output, self._far_stdout):
            end.close()
        if self.stdout:
            self.stdout.close()


def _pipe() -> tuple[io.FileIO, io.FileIO]:
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    return io.FileIO(reader, "r"), io.FileIO(writer, "w")


def _readable(sources: Sequence[socket.socket | io.FileIO], seconds: float) -> list[int]:
    poll = select.poll()
    for source in sources:
        poll.register(source, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(max(0, seconds) * 1000)]


class _Gauge:
    """The most memory that a supervisor's descendants have used, and whether the disk was ever full."""

    def __init__(self, process: SupervisedProcess, limit: int, disk: Path) -> None:
        self._process, self._limit, self._disk = process, limit, disk
        self._tree: list[psutil.Process] = []
        self._next_reading = time.monotonic() + _TICK
        self._next_census = time.monotonic() + _CENSUS_SECONDS
        self._available = psutil.virtual_memory().available
        self.peak = 0
        self.disk_filled = False

    def read(self) -> None:
        now = time.monotonic()
        if now < self._next_reading or self._process.supervisor is None:
            return
        self._next_reading = now + 2 * _TICK
        available = psutil.virtual_memory().available
        if now >= self._next_census or self._available - available > self._limit / 4:
            self._next_census, self._available = now + _CENSUS_SECONDS, available
            with contextlib.suppress(psutil.Error):
                self._tree = self._process.supervisor.children(recursive=True)
        used = self._weigh(exactly=False)
        if used > self._limit and len(self._tree) > 1:
            used = self._weigh(exactly=True)
        self.peak = max(self.peak, used)
        self.read_disk()

    def read_disk(self) -> None:
        self.disk_filled |= is_full(self._disk)

    def _weigh(self, *, exactly: bool) -> int:
        """Resident sizes are quick to read, but count the pages that forks share once for each."""
        used = 0
        for one in self._tree:
            with contextlib.suppress(psutil.Error):
                used += one.memory_full_info().pss if exactly else one.memory_info().rss
        return used


def supervise(process: SupervisedProcess, limits: Limits, log: Log, stop: Event) -> ProcessOutcome:
    """Returns as soon as the supervisor answers, by when nothing of the repro is running."""
    clock, kills = Stopwatch(), oom_kills()
    gauge = _Gauge(process, limits.memory, log.path.parent)
    broken: Ending | None = None
    pipes = [pipe for pipe in (process.stdout, process.output) if pipe]
    trickling = False
    while process.answer is None and not process.gone and broken is None:
        # Unbuffered output comes a few bytes at a time: let it gather rather than wake for each.
        ready = _readable(
            [process.control, *([] if trickling else pipes)], _TICK / 10 if trickling else _TICK
        )
        check(stop)
        if process.control.fileno() in ready:
            process.listen()
        trickling = 0 < _copy(pipes, process, log) < 1024
        gauge.read()
        clock.tick()
        if log.flooded:
            broken = Ending.FLOOD
        elif gauge.peak > limits.memory:
            broken = Ending.MEMORY
        elif clock.seconds > limits.seconds and process.answer is None:
            broken = Ending.TIMEOUT
    process.end()
    while not log.flooded and _copy(pipes, process, log):
        pass
    gauge.read_disk()
    return replace(
        _outcome(process, broken, clock.seconds, gauge, limits),
        paused=clock.paused,
        overdue=clock.seconds_with_pauses > limits.seconds,
        starved=oom_kills() > kills,
    )


def _copy(pipes: list[io.FileIO], process: SupervisedProcess, log: Log) -> int:
    """Moves what is waiting to the log, and gives its size. Takes a pipe that has ended off the list."""
    size = 0
    for pipe in list(pipes):
        output = pipe.read(_CHUNK)
        if output == b"":
            pipes.remove(pipe)
        log.write(output or b"", stdout=pipe is process.stdout)
        size += len(output or b"")
    return size


def await_ready(
    process: SupervisedProcess, channel: socket.socket, limits: Limits, log: Log, stop: Event
) -> bool:
    """Holds a process to its limits until it says something on the channel. False if it never does."""
    clock = Stopwatch()
    gauge = _Gauge(process, limits.memory, log.path.parent)
    while process.answer is None and not process.gone and not log.flooded and gauge.peak <= limits.memory:
        ready = _readable([channel, process.control, process.output], _TICK)
        check(stop)
        log.write(process.output.read(_CHUNK) or b"")
        if channel.fileno() in ready:
            return bool(channel.recv(_CHUNK))
        if process.control.fileno() in ready:
            process.listen()
        if clock.tick() > limits.seconds:
            break
        gauge.read()
    return False


def _outcome(
    process: SupervisedProcess, broken: Ending | None, seconds: float, gauge: _Gauge, limits: Limits
) -> ProcessOutcome:
    word, _, rest = (process.answer or "").partition(" ")
    ending, exit_code, name, peak, lost = broken or Ending.EXITED, None, None, gauge.peak, None
    if word == "ended":
        status, kilobytes = map(int, rest.split())
        peak = max(peak, kilobytes * 1024)
        code = os.waitstatus_to_exitcode(status)
        exit_code, name = (code, None) if code >= 0 else (None, signal_name(-code))
        if peak > limits.memory:  # Also a peak between two readings, or the verdict would depend on luck.
            ending = Ending.MEMORY
        elif name and not broken:
            ending = Ending.SIGNALLED
            if code == -signal.SIGKILL:
                lost = "was killed from outside (SIGKILL), perhaps because the host ran out of memory"
    elif word == "failed":
        lost = f"could not run: {rest}"
    elif not process.started:
        lost = "did not start"
    elif not broken:
        lost = "lost the process that watched it"
    return ProcessOutcome(ending, exit_code, name, seconds, peak, lost, process.started, gauge.disk_filled)
