"""The seccomp filter: which calls go to the warden, which fail at once, and which the kernel just makes."""

import ctypes
import errno
import struct
from collections.abc import Iterable

from . import family, files, sockets
from .kernel import AT_EMPTY_PATH, NEWEST_KNOWN, NUMBERS, syscall

REFUSED = {
    **dict.fromkeys(
        ("shmget", "shmat", "shmctl", "semget", "semop", "semctl", "semtimedop"),
        "use System V shared memory or semaphores",
    ),
    **dict.fromkeys(("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"), "use a message queue"),
    **dict.fromkeys(("unshare", "setns"), "change its namespaces"),
    **dict.fromkeys(("inotify_add_watch", "fanotify_init"), "watch files for changes"),
    "perf_event_open": "read performance counters",
    "pidfd_send_signal": "signal a process through a descriptor",
    "socketpair": "open a socket for datagrams",
    "fcntl": "have a file send signals",
}
"""What the repro tried to do, for each call that reaches the warden only to be refused."""

# Programs expect that a kernel or a file system may lack these, and do without.
_ABSENT = (
    *("openat2", "io_uring_setup", "bpf", "syslog", "uselib", "quotactl", "quotactl_fd"),
    *("add_key", "request_key", "keyctl"),
)
_ATTRIBUTES = [name for name in NUMBERS if name.endswith("xattr")]

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _IF_ANY, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x45, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
_X86_64 = 0xC000003E
_SET_FILTER = 1
_NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5
# Without this, older kernels slow the process down with a mitigation that bubblewrap does not ask for.
_ALLOW_SPECULATION = 1 << 2
_FAST_OPEN = 0x20000000
_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE = 8, 15, 1024
_TIOCSTI, _TIOCLINUX, _FIOSETOWN, _SIOCSPGRP = 0x5412, 0x541C, 0x8901, 0x8902
_IOCTL_TYPES = (ord("T"), 0x89, ord("d"), ord("b"), ord(">"), ord("i"))
"""Terminals, sockets, and a GPU's or NPU's. A file system's could change a file that was opened to read."""

Program = list[bytes]


def install() -> int:
    """Returns the descriptor on which the calls arrive."""
    return _load(_program(), _NEW_LISTENER | _WAIT_KILLABLE)


def mark_as_confined() -> None:
    """`farm serve` tells a repro from its user by its filters, and the warden connects for the repro."""
    _load(_end(_ALLOW), 0)


def _load(program: Program, flags: int) -> int:
    code = ctypes.create_string_buffer(b"".join(program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return syscall("seccomp", _SET_FILTER, flags | _ALLOW_SPECULATION, header)


def _program() -> Program:
    absent, ask, allow = _end(_FAIL | errno.ENOSYS), _end(_ASK), _end(_ALLOW)
    unsupported, no_ioctl = _end(_FAIL | errno.EOPNOTSUPP), _end(_FAIL | errno.ENOTTY)
    rules = dict.fromkeys((*files.SHAPES, *sockets.CALLS, *family.FOR_ONE_PROCESS, *REFUSED, "kill"), ask)
    rules |= dict.fromkeys(_ABSENT, absent) | dict.fromkeys(_ATTRIBUTES, unsupported)
    rules |= dict.fromkeys(family.BY_FIRST_ARGUMENT, _argument(0) + _among([0], allow) + ask)
    # This is how the C library does `fstat`.
    for name, index in (("newfstatat", 3), ("statx", 2)):
        rules[name] = _argument(index) + _when(_IF_ANY, AT_EMPTY_PATH, allow) + ask
    # This flag connects a TCP socket as it sends.
    for name, index in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        rules[name] = _argument(index) + _when(_IF_ANY, _FAST_OPEN, unsupported) + allow
    rules["socketpair"] = _argument(1, sockets.TYPE_MASK) + _among(sockets.CONNECTED_TYPES, allow) + ask
    rules["fcntl"] = _argument(1) + _among([_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE], ask) + allow
    rules["ioctl"] = [
        *_argument(1),
        *_among([_TIOCSTI, _TIOCLINUX, _FIOSETOWN, _SIOCSPGRP], no_ioctl),
        *_argument(1, 0xFF00),
        *_among((kind << 8 for kind in _IOCTL_TYPES), allow),
        *no_ioctl,
    ]
    # The numbers mean other calls to a 32-bit program.
    program = [_step(_LOAD, 4), _step(_IF_EQUAL, _X86_64, skip_if_so=1), *absent]
    program += [_step(_LOAD, 0), *_when(_IF_ABOVE, NEWEST_KNOWN, absent)]
    for name, rule in rules.items():
        program += _when(_IF_EQUAL, NUMBERS[name], rule)
    return program + allow


def _step(code: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_so, skip_if_not, value)


def _end(action: int) -> Program:
    return [_step(_RETURN, action)]


def _argument(index: int, mask: int = 0xFFFFFFFF) -> Program:
    """Loads its lower half, which is all that the kernel reads of the arguments tested here."""
    return [_step(_LOAD, 16 + 8 * index), _step(_AND, mask)]


def _when(test: int, value: int, then: Program) -> Program:
    return [_step(test, value, skip_if_not=len(then)), *then]


def _among(values: Iterable[int], then: Program) -> Program:
    return [step for value in values for step in _when(_IF_EQUAL, value, then)]
