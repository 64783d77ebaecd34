"""The parent of a repro: reports how it really ended, and leaves none of its processes behind.

bubblewrap turns a signal into an exit code, and a worker that is killed cleans nothing up, so a process of
ours stands in between. It reads one order from a socket and answers in lines: `started`, then
`ended STATUS PEAK_KB` or `failed WHY`. When the other end closes, for whatever reason, the repro is killed.

This runs before every attempt, so it imports next to nothing: `signal` alone would double its cost.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import marshal
import os
import resource
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def fork_supervised(control: int) -> dict[str, Any]:
    """Returns the order in a new child. The calling process supervises it and never returns."""
    with open(control, "rb", closefd=False) as stream:
        order: dict[str, Any] = marshal.load(stream)
    prctl = None
    if os.getpid() != 1:  # Process 1 adopts orphans anyway, and takes everything with it.
        import ctypes

        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.write(control, b"started\n")
    child = os.fork()
    if child:
        _supervise(child, control)
    os.setsid()
    if prctl:
        prctl(_PR_SET_PDEATHSIG, _signal.SIGKILL, 0, 0, 0)
    # A limit of 0 is ignored where cores are piped to a program; 1 stops both kinds.
    no_core = 1 if resource.getrlimit(resource.RLIMIT_CORE)[1] else 0
    resource.setrlimit(resource.RLIMIT_CORE, (no_core, no_core))
    try:
        with open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
    except OSError:
        pass  # Only a preference: that the kernel kill a repro sooner than the worker.
    return order


def give_up(control: int, why: object) -> NoReturn:
    try:
        os.write(control, f"failed {why}\n".encode(errors="replace"))
    finally:
        os._exit(1)


def _supervise(child: int, control: int) -> NoReturn:
    try:
        try:
            answer = _await_end(child, control)
        finally:
            _kill_descendants()
        os.write(control, answer.encode())
    finally:
        os._exit(0)


def _await_end(child: int, control: int) -> str:
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    _signal.set_wakeup_fd(wakeup)
    for number in (_signal.SIGCHLD, _signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP):
        _signal.signal(number, lambda *_: None)
    while True:
        pid, status, usage = os.wait4(-1, os.WNOHANG)
        if pid == child:
            return f"ended {status} {usage.ru_maxrss}\n"
        if pid:
            continue
        if control in select.select([control, signals], [], [])[0]:
            return "stopped\n"
        if _signal.SIGTERM in os.read(signals, 4096):
            return "failed it was sent SIGTERM from outside\n"


def _kill_descendants() -> None:
    """Orphans become our children, so killing those until none is left reaches daemons too."""
    # Under Landlock, the signal of a child that ends could interrupt the next `kill`.
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for target in [-1] if os.getpid() == 1 else _children_and_their_groups():
                try:  # noqa: SIM105
                    os.kill(target, _signal.SIGKILL)
                except ProcessLookupError:
                    pass
            os.waitpid(-1, 0)
    except ChildProcessError:
        return


def _children_and_their_groups() -> list[int]:
    targets = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb", buffering=0) as stat:
                parent, group = map(int, stat.read().rpartition(b")")[2].split()[1:3])
        except (OSError, ValueError):
            continue
        if parent == os.getpid():
            targets += [int(name)] if group == os.getpgrp() else [-group, int(name)]
    return targets


def _main(control: int) -> None:
    os.set_inheritable(control, False)
    order = fork_supervised(control)
    try:
        for number in (_signal.SIGINT, _signal.SIGQUIT, _signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(number, _signal.SIG_DFL)
        os.chdir(order["cwd"])
        os.execve(order["args"][0], order["args"], order["env"])
    except (OSError, ValueError) as error:
        give_up(control, error)


if __name__ == "__main__":
    _main(int(sys.argv[1]))
