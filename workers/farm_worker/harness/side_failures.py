"""Records failures that need not end the repro: in threads, in children, and errors that it catches."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from functools import partial
from types import ModuleType
from typing import Any

from . import own_code
from .crashes import FATAL_SIGNALS, signal_behind
from .exceptions import facts_of, note_what_is_left
from .journal import Journal, now
from .patching import Function, Patch, around
from .windows_witness import pid_of
from .witness import ON_WINDOWS

_CAUGHT = "caught"
_MOST_CAUGHT = 200
"""After so many, the repro is taken to provoke errors on purpose."""
_HARMLESS_SIGNALS = ("SIGUSR1", "SIGUSR2", "SIGCONT", "SIGSTOP", "SIGTSTP", "SIGURG", "SIGWINCH", "SIGCHLD")
_KEY = "_farm_key"
_UNREAD = "_farm_unread"


def record_side_failures(journal: Journal) -> dict[str, Patch]:
    """Hooks what every process has. Gives the patches for the modules that a repro may import."""
    journal.on_error = partial(_record_caught, journal, iter(range(_MOST_CAUGHT)))
    if ON_WINDOWS:
        _hook_terminations(journal)
    else:
        _hook_signals(journal)
    _hook_bare_threads(journal)

    @around(os, "system")
    def _(system: Function, *args: Any, **kwargs: Any) -> int:
        _note_other_program(journal, None)
        status: int = system(*args, **kwargs)
        _record_crash(journal, 0, status if ON_WINDOWS else -os.WTERMSIG(status) or os.WEXITSTATUS(status))
        return status

    return {
        "threading": lambda module: _hook_run(journal, module.Thread, "thread"),
        "multiprocessing.process": lambda module: _hook_run(journal, module.BaseProcess, "child"),
        "multiprocessing.pool": partial(_hook_pool, journal),
        "concurrent.futures._base": partial(_hook_futures, journal),
        "asyncio.base_events": partial(_hook_tasks, journal),
        "subprocess": partial(_hook_subprocess, journal),
    }


def record_uncaught(journal: Journal, place: str, error: BaseException) -> str:
    """Gives the failure's key. Libraries start threads and children too, and their errors are left out."""
    key: str = vars(error).setdefault(_KEY, f"{os.getpid()} {now()}")
    # The last two, and a bare EOFError, tell a worker that the other end has closed its pipe.
    asked_to_end = (SystemExit, KeyboardInterrupt, BrokenPipeError, ConnectionResetError)
    if isinstance(error, asked_to_end) or (isinstance(error, EOFError) and not error.args):
        return key
    with journal.own_work():
        facts = facts_of(journal, error)
        in_own_code = any(own_code.is_own(path) for path, _ in own_code.stack_of(error))
        used_openvino = facts["origin"] != "repro" or (place == "child" and journal.noted("called"))
        if in_own_code or (used_openvino and not isinstance(error, ImportError)):
            note_what_is_left(journal, error)
            journal.failed(key, place=place, raised=facts)
    return key


def record_errors(journal: Journal, owner: Any, *names: str) -> None:
    """For calls that are no stage of their own. Success in one makes up only for an error in the same."""
    failed: set[str] = set()

    def call(name: str, original: Function, *args: Any, **kwargs: Any) -> Any:
        try:
            result = original(*args, **kwargs)
        except RuntimeError as error:
            failed.add(name)
            journal.on_error(error)
            raise
        if name in failed:
            failed.discard(name)
            journal.succeeded()
        return result

    for name in names:
        around(owner, name)(partial(call, name))


def record_callback_errors(journal: Journal, owner: Any) -> None:
    """OpenVINO calls a callback in a thread of its own, and raises its error only if the repro waits."""

    @around(owner, "set_callback")
    def _(original: Function, holder: Any, callback: Function, *args: Any, **kwargs: Any) -> None:
        original(holder, partial(_call_recorded, journal, "thread", callback), *args, **kwargs)


def _call_recorded(journal: Journal, place: str, function: Function, *args: Any) -> Any:
    try:
        return function(*args)
    except BaseException as error:
        record_uncaught(journal, place, error)
        raise


def _record_caught(journal: Journal, allowance: Any, error: Exception) -> None:
    """Takes each error of OpenVINO. Whether the repro caught it, and printed it, is seen afterwards."""
    with journal.own_work():
        journal.note(records_errors=True)
        # A callback's error that reaches a `wait` is no longer lost in its thread.
        journal.retract(getattr(error, _KEY, ""))
        if next(allowance, None) is None or own_code.expects_error(own_code.current_stack()):
            journal.retract(_CAUGHT)
        else:
            journal.failed(_CAUGHT, place="caught", raised={**facts_of(journal, error), "origin": "openvino"})


def _hook_run(journal: Journal, owner: Any, place: str) -> None:
    """Subclasses replace `run`, and pytest replaces `threading.excepthook`, so neither can be hooked."""

    @around(owner, "_bootstrap")
    def _(bootstrap: Function, worker: Any, *args: Any, **kwargs: Any) -> Any:
        run = worker.run

        def recorded() -> None:
            del worker.run
            _call_recorded(journal, place, run)

        worker.run = recorded
        return bootstrap(worker, *args, **kwargs)


def _hook_bare_threads(journal: Journal) -> None:
    @around(sys, "unraisablehook")
    def _(show: Function, event: Any) -> None:
        if event.exc_value is not None and "in thread started by" in (event.err_msg or ""):
            record_uncaught(journal, "thread", event.exc_value)
        show(event)


def _hook_futures(journal: Journal, module: ModuleType) -> None:
    """An error in a pool is uncaught if nobody asks for the result."""

    @around(module.Future, "set_exception")
    def _(original: Function, future: Any, exception: BaseException) -> None:
        if isinstance(exception, BaseException):
            setattr(future, _UNREAD, record_uncaught(journal, "thread", exception))
        original(future, exception)

    for name in ("result", "exception"):
        around(module.Future, name)(partial(_read_result, journal))


def _hook_pool(journal: Journal, module: ModuleType) -> None:
    def finish(original: Function, result: Any, number: int, outcome: tuple[bool, Any]) -> None:
        if not outcome[0] and not result._error_callback and not hasattr(result, _UNREAD):
            setattr(result, _UNREAD, record_uncaught(journal, "thread", outcome[1]))
        original(result, number, outcome)

    around(module.ApplyResult, "_set")(finish)
    around(module.MapResult, "_set")(finish)
    around(module.ApplyResult, "get")(partial(_read_result, journal))


def _read_result(journal: Journal, original: Function, result: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return original(result, *args, **kwargs)
    finally:
        if hasattr(result, _UNREAD):
            journal.retract(getattr(result, _UNREAD))


def _hook_tasks(journal: Journal, module: ModuleType) -> None:
    @around(module.BaseEventLoop, "default_exception_handler")
    def _(original: Function, loop: Any, context: dict[str, Any]) -> None:
        if isinstance(context.get("exception"), Exception):
            record_uncaught(journal, "thread", context["exception"])
        original(loop, context)


def _hook_subprocess(journal: Journal, module: ModuleType) -> None:
    @around(module.Popen, "__init__")
    def _start(original: Function, process: Any, *args: Any, **kwargs: Any) -> None:
        original(process, *args, **kwargs)
        _note_other_program(journal, process.args)

    @around(module.Popen, "_handle_exitstatus")
    def _(original: Function, process: Any, *args: Any, **kwargs: Any) -> None:
        original(process, *args, **kwargs)
        # Only a shell reports a signal as a positive status.
        if process.returncode < 0 or isinstance(process.args, str):
            _record_crash(journal, process.pid, process.returncode)

    if ON_WINDOWS:

        @around(module.Popen, "_wait")
        def _wait(original: Function, process: Any, *args: Any, **kwargs: Any) -> int:
            status: int = original(process, *args, **kwargs)
            _record_crash(journal, process.pid, status)
            return status


def _record_crash(journal: Journal, pid: int, status: int) -> None:
    """For programs that write no journal, if the repro itself ran them."""
    if (number := signal_behind(status)) and own_code.called_by_own_code():
        journal.failed(f"crash {pid}", place="child", signal=FATAL_SIGNALS[number], pid=pid)


def _note_other_program(journal: Journal, command: object) -> None:
    """The harness joins a Python child, but another program may use OpenVINO unseen."""
    program = command[0] if isinstance(command, (list, tuple)) and command else None
    if program not in (sys.executable, "python", "python3") and own_code.called_by_own_code():
        journal.note(hidden_work=True)


def _hook_signals(journal: Journal) -> None:
    """Records the children that the repro ends itself."""
    harmless = {0, *(getattr(signal, name) for name in _HARMLESS_SIGNALS)}

    def kill(original: Function, pid: int, number: int) -> None:
        if number not in harmless and abs(pid) != os.getpid() and not _has_ended(abs(pid)):
            journal.note(killed={abs(pid): now()})
        original(pid, number)

    around(os, "kill")(kill)
    around(os, "killpg")(kill)


def _hook_terminations(journal: Journal) -> None:
    """The same on Windows, where `subprocess` and `multiprocessing` end a child through its handle."""

    @around(sys.modules["_winapi"], "TerminateProcess")
    def _(original: Function, handle: int, status: int) -> None:
        journal.note(killed={pid_of(handle): now()})
        original(handle, status)

    @around(os, "kill")
    def _kill(original: Function, pid: int, number: int) -> None:
        if pid != os.getpid():
            journal.note(killed={pid: now()})
        original(pid, number)


def _has_ended(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    return False
