"""Waiting for locks, processes and transfers, in a way that can be stopped at once."""

import fcntl
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from farm.packages.errors import Stopped

T = TypeVar("T")
POLL_SECONDS = 0.05


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def lock_if_free(path: Path, *, shared: bool = False) -> Iterator[int | None]:
    """The descriptor that holds the lock, or None when it is taken. It binds threads as well as processes."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)
    try:
        yield descriptor if try_lock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX) else None
    finally:
        os.close(descriptor)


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
        while True:
            with lock_if_free(path, shared=shared) as held:
                if held is not None:
                    self._locks.append(held)
                    try:
                        yield
                    finally:
                        self._locks.remove(held)
                    return
            self.check()
            time.sleep(POLL_SECONDS)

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
        results: list[T] = []
        errors: list[BaseException] = []

        def work() -> None:
            try:
                results.append(blocking())
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=work, name="transfer", daemon=True)
        thread.start()
        while thread.is_alive():
            self.check()
            thread.join(POLL_SECONDS)
        if errors:
            raise errors[0]
        return results[0]
