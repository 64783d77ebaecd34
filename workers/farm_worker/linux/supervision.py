"""Starts a process under a keeper, holds it to its limits, and says how it ended."""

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
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event, Thread
from typing import Self

import psutil

from farm.records.observation import Ending
from farm.stopping import check
from farm_worker.attempt.clock import Stopwatch
from farm_worker.attempt.faults import is_full, oom_kills
from farm_worker.attempt.harness_request import HARNESS
from farm_worker.attempt.log import Log
from farm_worker.attempt.scratch import kill_residents

_TICK = 0.05
_CENSUS_SECONDS = 1
"""Finding the processes of a tree reads all of /proc: it is done this often, or when memory goes fast."""
_GRACE_SECONDS = 0.5
_CHUNK = 2**16
_CREDENTIALS = struct.Struct("3i")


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


class SupervisedProcess:
    """The worker's end of a keeper (see harness/keeper.py). Leaving it ends every process below."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self.control, self._far_control = socket.socketpair()
        # The kernel then names the keeper by its process id on this side of the sandbox.
        self.control.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        self.output = open(reader, "rb", buffering=0)  # noqa: SIM115
        self._far_output = open(writer, "wb", buffering=0)  # noqa: SIM115
        self._launcher: subprocess.Popen[bytes] | None = None
        self._heard = b""
        self.keeper: psutil.Process | None = None
        self.gone = False

    def spawn(self, sandbox: Sequence[str], python: Path, inherited: Sequence[int]) -> None:
        control = self._far_control.fileno()
        self._launcher = subprocess.Popen(
            [*sandbox, python, "-I", "-S", "-B", HARNESS / "supervisor.py", str(control)],
            # A job's variables travel in the order: LD_PRELOAD must never reach bubblewrap.
            env={"HOME": str(self._scratch / "home")},
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=self._far_output,
            stderr=self._far_output,
            pass_fds=(control, *inherited),
            start_new_session=True,
        )

    def fork_from(self, server: socket.socket, inherited: Sequence[int]) -> None:
        with contextlib.suppress(OSError):  # A dead server shows as a keeper that never answers.
            socket.send_fds(
                server, [b"."], [self._far_control.fileno(), self._far_output.fileno(), *inherited]
            )

    def order(self, order: Mapping[str, object]) -> None:
        self._far_control.close()
        self._far_output.close()
        with contextlib.suppress(ConnectionError):
            self.control.sendall(marshal.dumps(dict(order), 2))  # Every Python reads version 2.

    def listen(self) -> None:
        try:
            said, notes, _, _ = self.control.recvmsg(4096, socket.CMSG_SPACE(_CREDENTIALS.size))
        except ConnectionError:
            said, notes = b"", []
        if said and not self._heard:
            with contextlib.suppress(psutil.Error):
                self.keeper = psutil.Process(_CREDENTIALS.unpack(notes[0][2])[0])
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
        """Asks the keeper to kill everything, and does so by force if it cannot."""
        self._far_control.close()
        self.control.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (
            self.answer is None and not self.gone and _readable([self.control], deadline - time.monotonic())
        ):
            self.listen()
        if self.answer is None:
            with contextlib.suppress(psutil.Error):
                for process in [*self.keeper.children(recursive=True), self.keeper] if self.keeper else []:
                    with contextlib.suppress(psutil.Error):
                        process.kill()
            kill_residents(self._scratch)
            self.gone = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.answer is None and not self.gone:
            self.end()
        if self._launcher:
            if self.answer is None:
                self._launcher.kill()
            # The kernel takes a while to dismantle a sandbox, and nothing has to wait for that.
            Thread(target=self._launcher.wait, name="reaper", daemon=True).start()
        for end in (self.control, self.output, self._far_control, self._far_output):
            end.close()


def _readable(sources: Sequence[socket.socket | io.FileIO], seconds: float) -> list[int]:
    poll = select.poll()
    for source in sources:
        poll.register(source, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(max(0, seconds) * 1000)]


class _Gauge:
    """The most memory that a keeper's descendants have used, and whether the disk was ever full."""

    def __init__(self, kept: SupervisedProcess, limit: int, disk: Path) -> None:
        self._kept, self._limit, self._disk = kept, limit, disk
        self._tree: list[psutil.Process] = []
        self._next_reading = time.monotonic() + _TICK
        self._next_census = time.monotonic() + _CENSUS_SECONDS
        self._available = psutil.virtual_memory().available
        self.peak = 0
        self.disk_filled = False

    def read(self) -> None:
        now = time.monotonic()
        if now < self._next_reading or self._kept.keeper is None:
            return
        self._next_reading = now + 2 * _TICK
        available = psutil.virtual_memory().available
        if now >= self._next_census or self._available - available > self._limit / 4:
            self._next_census, self._available = now + _CENSUS_SECONDS, available
            with contextlib.suppress(psutil.Error):
                self._tree = self._kept.keeper.children(recursive=True)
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
        for process in self._tree:
            with contextlib.suppress(psutil.Error):
                used += process.memory_full_info().pss if exactly else process.memory_info().rss
        return used


def supervise(kept: SupervisedProcess, limits: Limits, log: Log, stop: Event) -> ProcessOutcome:
    """Returns as soon as the keeper answers, by when nothing of the repro is running."""
    watch, kills = Stopwatch(), oom_kills()
    gauge = _Gauge(kept, limits.memory, log.path.parent)
    broken: Ending | None = None
    sources: list[socket.socket | io.FileIO] = [kept.control, kept.output]
    trickling = False
    while kept.answer is None and not kept.gone and broken is None:
        # Unbuffered output comes a few bytes at a time: let it gather rather than wake for each.
        ready = _readable([kept.control], _TICK / 10) if trickling else _readable(sources, _TICK)
        check(stop)
        if kept.control.fileno() in ready:
            kept.listen()
        output = kept.output.read(_CHUNK)
        if output == b"":
            sources = [kept.control]
        log.write(output or b"")
        trickling = 0 < len(output or b"") < 1024
        gauge.read()
        watch.tick()
        if log.flooded:
            broken = Ending.FLOOD
        elif gauge.peak > limits.memory:
            broken = Ending.MEMORY
        elif watch.seconds > limits.seconds and kept.answer is None:
            broken = Ending.TIMEOUT
    kept.end()
    while not log.flooded and (output := kept.output.read(_CHUNK)):
        log.write(output)
    gauge.read_disk()
    return replace(
        _outcome(kept, broken, watch.seconds, gauge, limits),
        paused=watch.paused,
        overdue=watch.seconds_with_pauses > limits.seconds,
        starved=oom_kills() > kills,
    )


def await_word(
    kept: SupervisedProcess, channel: socket.socket, limits: Limits, log: Log, stop: Event
) -> bool:
    """Holds a process to its limits until it says something on the channel. False if it never does."""
    watch = Stopwatch()
    gauge = _Gauge(kept, limits.memory, log.path.parent)
    while kept.answer is None and not kept.gone and not log.flooded and gauge.peak <= limits.memory:
        ready = _readable([channel, kept.control, kept.output], _TICK)
        check(stop)
        log.write(kept.output.read(_CHUNK) or b"")
        if channel.fileno() in ready:
            return bool(channel.recv(_CHUNK))
        if kept.control.fileno() in ready:
            kept.listen()
        if watch.tick() > limits.seconds:
            break
        gauge.read()
    return False


def _outcome(
    kept: SupervisedProcess, broken: Ending | None, seconds: float, gauge: _Gauge, limits: Limits
) -> ProcessOutcome:
    word, _, rest = (kept.answer or "").partition(" ")
    ending, exit_code, name, peak, lost = broken or Ending.EXITED, None, None, gauge.peak, None
    if word == "ended":
        status, kilobytes = map(int, rest.split())
        peak = max(peak, kilobytes * 1024)
        code = os.waitstatus_to_exitcode(status)
        exit_code, name = (code, None) if code >= 0 else (None, _signal_name(-code))
        if peak > limits.memory:  # Also a peak between two readings, or the verdict would depend on luck.
            ending = Ending.MEMORY
        elif name and not broken:
            ending = Ending.SIGNALLED
            if code == -signal.SIGKILL:
                lost = "was killed from outside (SIGKILL), perhaps because the host ran out of memory"
    elif word == "failed":
        lost = f"could not run: {rest}"
    elif not kept.started:
        lost = "did not start"
    elif not broken:
        lost = "lost the process that watched it"
    return ProcessOutcome(ending, exit_code, name, seconds, peak, lost, kept.started, gauge.disk_filled)


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"SIG{number}")
