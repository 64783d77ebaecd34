"""Leaves a native backtrace in the journal when the process crashes, then lets the signal kill it.

No Python may run in such a handler: the crash can come on any thread, while another holds the GIL,
inside malloc, or after the interpreter is gone. And a worker need not have a compiler. So a handler
here is a list of libc calls with constant arguments, turned into x86-64 code.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import signal
import struct

from .journal import CRASH_MARK

FATAL_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)
_SHELL_SIGNAL_BASE = 128
_FRAMES = 48
_PATIENCE_SECONDS = 5
_CODE_BYTES = 1 << 14
_STACK_BYTES = 1 << 18
_SA_ONSTACK = 0x08000000
_ACTION = struct.Struct("Q128xi4xQ")
"""A `struct sigaction`: handler, mask, flags and trampoline."""

_LOAD_ARGUMENT = (b"\x48\xbf", b"\x48\xbe", b"\x48\xba")  # movabs into rdi, rsi, rdx
_LOAD_RAX, _CALL_RAX, _JUMP_RAX = b"\x48\xb8", b"\xff\xd0", b"\xff\xe0"
_PUSH_RAX, _POP_RAX = b"\x50", b"\x58"


class _Routines:
    """Memory that is never freed, because a crash can come at the very end of the process."""

    def __init__(self) -> None:
        self.libc = ctypes.CDLL(None)
        self._free = self.allocate(_CODE_BYTES, mmap.PROT_EXEC)

    def allocate(self, size: int, more_rights: int = 0) -> int:
        self.libc.mmap.restype = ctypes.c_ssize_t
        rights, flags = mmap.PROT_READ | mmap.PROT_WRITE | more_rights, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        address: int = self.libc.mmap(None, ctypes.c_size_t(size), rights, flags, -1, ctypes.c_long(0))
        if address == -1:
            raise OSError("executable memory is not allowed")
        return address

    def store(self, content: bytes) -> int:
        address = self._free
        ctypes.memmove(address, content, len(content))
        self._free += (len(content) + 15) // 16 * 16
        return address

    def call(self, name: str, *arguments: int) -> bytes:
        function = ctypes.cast(self.libc[name], ctypes.c_void_p).value
        loads = [*zip(_LOAD_ARGUMENT, arguments), (_LOAD_RAX, function)]
        return b"".join(load + struct.pack("Q", value) for load, value in loads)

    def routine(self, *calls: bytes) -> int:
        """The push aligns the stack. The last call is a jump, so it finds no frame of ours above it."""
        body = b"".join(call + _CALL_RAX for call in calls[:-1])
        return self.store(_PUSH_RAX + body + _POP_RAX + calls[-1] + _JUMP_RAX)


def signal_behind(status: int, *others: int) -> int | None:
    """The fatal signal, or one of the others, that ended a process or the last program of a shell."""
    number = -status if status < 0 else status - _SHELL_SIGNAL_BASE
    return number if number in (*FATAL_SIGNALS, *others) else None


def record_crashes(descriptor: int) -> None:
    """Does nothing where it cannot work: the crash is still seen, without its library."""
    if os.uname().machine != "x86_64":
        return
    try:
        code = _Routines()
    except OSError:
        return
    frames, gate = code.allocate(8 * _FRAMES), code.allocate(64)
    # The first backtrace loads the unwinder, which a handler could not do safely.
    code.libc.backtrace(ctypes.c_void_p(frames), 1)
    ctypes.memset(frames, 0, 8)
    # A stack that has overflowed has no room for a handler.
    code.libc.sigaltstack(struct.pack("QQQ", code.allocate(_STACK_BYTES), 0, _STACK_BYTES), None)
    trampoline = _trampoline(code.libc)
    for number in FATAL_SIGNALS:
        mark = CRASH_MARK + b"%d [%#x]\n" % (number, trampoline)
        handler = _handler(code, number, mark, descriptor, frames, gate)
        code.libc.sigaction(number, _action(handler), None)


def _trampoline(libc: ctypes.CDLL) -> int:
    """Where every handler returns to. Frames before it are other handlers, such as the GPU driver's."""
    action = ctypes.create_string_buffer(_ACTION.size)
    libc.sigaction(signal.SIGSEGV, _action(int(signal.SIG_DFL)), None)
    libc.sigaction(signal.SIGSEGV, None, action)
    return int(_ACTION.unpack(action.raw)[-1])


def _action(handler: int) -> bytes:
    return _ACTION.pack(handler, _SA_ONSTACK, 0)


def _handler(code: _Routines, number: int, mark: bytes, descriptor: int, frames: int, gate: int) -> int:
    call = code.call
    dying = (call("signal", number, int(signal.SIG_DFL)), call("sigrelse", number), call("raise", number))
    die = code.routine(*dying)

    def after_a_second_fault(routine: int) -> list[bytes]:
        """Reading a trampled stack or loader can fault, which must neither hang nor pass for the crash."""
        if number == signal.SIGSEGV:
            # A fault while its signal is blocked kills at once.
            return [call("sighold", number)]
        return [call("signal", signal.SIGSEGV, routine), call("sigrelse", signal.SIGSEGV)]

    report = code.routine(
        *after_a_second_fault(die), call("backtrace_symbols_fd", frames, _FRAMES, descriptor), *dying
    )
    return code.routine(
        # Threads that share a kernel crash together. All but the first wait here for the end.
        call("pthread_mutex_lock", gate),
        call("signal", signal.SIGALRM, die),
        call("alarm", _PATIENCE_SECONDS),
        call("write", descriptor, code.store(mark), len(mark)),
        *after_a_second_fault(report),
        # The unwinder cannot pass through this code, so `backtrace` has to be the last call.
        # What follows it is a second handler, for a signal that stays blocked until this one returns.
        call("sigaction", signal.SIGUSR2, code.store(_action(report)), 0),
        call("sighold", signal.SIGUSR2),
        call("raise", signal.SIGUSR2),
        call("backtrace", frames, _FRAMES),
    )
