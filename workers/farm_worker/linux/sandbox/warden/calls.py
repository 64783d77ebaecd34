"""A system call that waits for the warden's answer. See seccomp_unotify(2)."""

import contextlib
import errno
import fcntl
import os
import struct
from collections.abc import Callable

from .kernel import AT_FDCWD, NUMBERS, as_int, failure

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_NOTICE = struct.Struct("QIIiIQ6Q")
_CONTINUE = 1
_ADD_AND_SEND = 2
_PATH_MAX = 4096
_NAMES = {number: name for name, number in NUMBERS.items()}


class Refused(Exception):
    """Something that bubblewrap would have allowed. Its text completes "The repro tried to"."""


class Call:
    def __init__(self, listener: int) -> None:
        notice = bytearray(_NOTICE.size)
        fcntl.ioctl(listener, _RECEIVE, notice)
        self._listener = listener
        self._id, thread, _, number, _, _, *arguments = _NOTICE.unpack(notice)
        self.thread: int = thread
        self.name = _NAMES[number]
        self.arguments: list[int] = arguments

    def integer(self, index: int) -> int:
        return as_int(self.arguments[index])

    def read(self, index: int, size: int) -> bytes:
        """The memory that an argument points to. It is shorter where the mapping ends."""
        memory = self._memory(os.O_RDONLY)
        try:
            return os.pread(memory, size, self.arguments[index])
        except (OSError, OverflowError):
            raise failure(errno.EFAULT) from None
        finally:
            os.close(memory)

    def write(self, index: int, content: bytes) -> None:
        memory = self._memory(os.O_WRONLY)
        try:
            os.pwrite(memory, content, self.arguments[index])
        finally:
            os.close(memory)

    def text(self, index: int) -> str:
        text, end, _ = self.read(index, _PATH_MAX).partition(b"\0")
        if not end:
            raise failure(errno.ENAMETOOLONG)
        return os.fsdecode(text)

    def link_to(self, descriptor: int) -> str:
        return f"/proc/{self.thread}/" + ("cwd" if descriptor == AT_FDCWD else f"fd/{descriptor}")

    def process(self) -> int:
        return int(self._status(b"Tgid"))

    def umask(self) -> int:
        return int(self._status(b"Umask"), 8)

    def go_on(self) -> None:
        self._send(0, 0, _CONTINUE)

    def succeed(self, result: int = 0) -> None:
        self._send(result, 0, 0)

    def fail(self, number: int) -> None:
        self._send(0, -number, 0)

    def give(self, descriptor: int, flags: int) -> None:
        """The call returns a copy of the warden's descriptor."""
        order = struct.pack("QIIII", self._id, _ADD_AND_SEND, descriptor, 0, flags & os.O_CLOEXEC)
        fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, order)

    def _send(self, result: int, error: int, flags: int) -> None:
        with contextlib.suppress(FileNotFoundError):  # The caller was killed meanwhile.
            fcntl.ioctl(self._listener, _SEND, struct.pack("QqiI", self._id, result, error, flags))

    def _memory(self, flags: int) -> int:
        try:
            return os.open(f"/proc/{self.thread}/mem", flags)
        except PermissionError:
            raise Refused("work in a process whose memory is closed to its parent") from None

    def _status(self, field: bytes) -> bytes:
        with open(f"/proc/{self.thread}/status", "rb") as stream:
            return stream.read().partition(b"\n" + field + b":")[2].split()[0]


Later = Callable[[], None]
"""The rest of an answer that may have to wait, such as for the other end of a named pipe."""
