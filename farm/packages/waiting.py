"""Waiting for locks, processes and transfers, in a way that can be stopped at once."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from farm.locks import lock_any
from farm.stopping import Stopped

T = TypeVar("T")
POLL_SECONDS = 0.05


class Waiter:
    """Does the waiting of one caller. Each method raises Stopped once any of the events is set."""

    def __init__(self, *stops: threading.Event | None) -> None:
        self._stops = [stop for stop in stops if stop is not None]
        self._locks: list[int] = []
        self._child: subprocess.Popen[str] | None = None

    def check(self) -> None:
        if any(stop.is_set() for stop in self._stops):
            raise Stopped

    @contextmanager
    def lock(self, path: Path, *, shared: bool = False) -> Iterator[None]:
        with lock_any([path], self._sleep, shared=shared) as lock:
            self._locks.append(lock.descriptor)
            try:
                yield
            finally:
                self._locks.remove(lock.descriptor)

    def _sleep(self, seconds: float) -> None:
        self.check()
        time.sleep(seconds)

    def run(
        self, command: Sequence[str | Path], variables: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        self.check()
        with subprocess.Popen(
            command,
            env=variables,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
            # If we are killed, nobody may build in the same place until this orphan has ended.
            pass_fds=self._locks,
        ) as child:
            self._child = child
            try:
                while True:
                    self.check()
                    with suppress(subprocess.TimeoutExpired):
                        stdout, stderr = child.communicate(timeout=POLL_SECONDS)
                        self.check()
                        return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)
            finally:
                self.kill()

    def kill(self) -> None:
        """Ends the running process. Any thread may call this."""
        child = self._child
        if child is not None and child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)

    def call(self, blocking: Callable[[], T]) -> T:
        """A silent socket cannot be interrupted, so it is read in a thread that can be left behind."""
        outcome: Future[T] = Future()

        def work() -> None:
            try:
                outcome.set_result(blocking())
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=work, name="transfer", daemon=True).start()
        while not wait([outcome], POLL_SECONDS).done:
            self.check()
        return outcome.result()
