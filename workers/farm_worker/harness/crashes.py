"""Which exit statuses mean a crash. The native witness records the crash itself."""

from __future__ import annotations

import signal

FATAL_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)
_SHELL_SIGNAL_BASE = 128


def signal_behind(status: int, *others: int) -> int | None:
    """The fatal signal, or one of the others, that ended a process or the last program of a shell."""
    number = -status if status < 0 else status - _SHELL_SIGNAL_BASE
    return number if number in (*FATAL_SIGNALS, *others) else None
