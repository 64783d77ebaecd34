"""The command's processes. It may act on these and on no others."""

import contextlib
import errno
import os
from _signal import SIGKILL  # type: ignore[import-not-found]

from .calls import Call, Refused
from .kernel import failure

BY_FIRST_ARGUMENT = (
    *("tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "prlimit64"),
    *("sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"),
)
FOR_ONE_PROCESS = {"setpriority": 0, "ioprio_set": 1}
"""The first argument with which these act on a process, and not on a group or a user."""


def is_ours(process: int) -> bool:
    """The warden adopts orphans, so it is an ancestor of all of them."""
    with contextlib.suppress(OSError):
        while process > 1:
            process = _parent_and_group(process)[0]
            if process == os.getpid():
                return True
    return False


def members() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal() and is_ours(int(name))]


def answer(call: Call) -> None:
    target = call.integer(0)
    if call.name == "kill" and target <= 0:
        _signal_many(call, target)
        return
    if call.name in FOR_ONE_PROCESS:
        if target != FOR_ONE_PROCESS[call.name]:
            raise Refused("change the priority of a group of processes")
        target = call.integer(1)
    if target and not is_ours(target):
        raise failure(errno.ESRCH)
    call.go_on()


def end_all() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _signal(members(), SIGKILL)
                os.waitpid(-1, 0)


def _signal_many(call: Call, target: int) -> None:
    """A group can hold processes of the host too, so the warden signals ours one by one."""
    if target == -1:
        chosen = [member for member in members() if member != call.process()]
    else:
        group, chosen = -target or _parent_and_group(call.thread)[1], []
        for member in members():
            with contextlib.suppress(OSError):
                chosen += [member] if _parent_and_group(member)[1] == group else []
    if not chosen:
        raise failure(errno.ESRCH)
    _signal(chosen, call.integer(1))
    call.succeed()


def _signal(processes: list[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)


def _parent_and_group(process: int) -> tuple[int, int]:
    with open(f"/proc/{process}/stat", "rb", buffering=0) as stream:
        _, parent, group, _ = stream.read().rpartition(b")")[2].split(maxsplit=3)
    return int(parent), int(group)
