"""Starts the command confined, answers its calls, and ends as it does."""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import contextlib
import errno
import fcntl
import json
import os
import select
import struct
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import family, filtering, sockets
from .calls import Call, Later, Refused
from .files import SHAPES, FileCalls
from .kernel import PR_SET_CHILD_SUBREAPER, PR_SET_PDEATHSIG, drop_privileges, syscall
from .places import Places
from .rules import enforce, make_ruleset

_SET_FLAGS, _WAKE_ON_SAME_CORE = 0x40082104, 1
_ENDING = (_signal.SIGTERM, _signal.SIGHUP)
_FOR_THE_COMMAND = (_signal.SIGINT, _signal.SIGQUIT, _signal.SIGTSTP)


def main(plan_text: str, *command: str) -> NoReturn:
    try:
        status = _run(json.loads(plan_text), command)
    except OSError as error:
        _give_up(error)
    finally:
        family.end_all()
    os._exit(status)


def _give_up(error: OSError) -> NoReturn:
    print(f"Landlock: {error}", file=sys.stderr, flush=True)
    os._exit(1)


def _run(plan: dict[str, Any], command: tuple[str, ...]) -> int:
    places = Places(plan, family.is_ours)
    refusals = os.open(plan["refusals"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    own_rules, rules = (make_ruleset(places, plan["version"], for_warden=one) for one in (True, False))
    drop_privileges()
    enforce(own_rules)
    filtering.mark_as_confined()
    syscall("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if plan["ends_with_parent"]:
        syscall("prctl", PR_SET_PDEATHSIG, _signal.SIGTERM, 0, 0, 0)
    signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    _signal.set_wakeup_fd(wakeup)
    for number in (_signal.SIGCHLD, *_ENDING, *_FOR_THE_COMMAND):
        _signal.signal(number, lambda *_: None)
    near, far = _socket.socketpair()
    if not (child := os.fork()):
        _become(command, rules, far)
    far.close()
    notes = near.recvmsg(1, _socket.CMSG_SPACE(4))[1]
    if not notes:
        return 1
    (listener,) = struct.unpack("i", notes[0][2])
    _close_inherited(keep=listener)
    os.umask(0)
    with contextlib.suppress(OSError):  # It only makes answers quicker, since Linux 6.6.
        fcntl.ioctl(listener, _SET_FLAGS, _WAKE_ON_SAME_CORE)
    return _Warden(places, refusals, network=plan["network"]).serve(child, listener, signals)


def _become(command: tuple[str, ...], rules: int, warden: _socket.socket) -> NoReturn:
    try:
        syscall("prctl", PR_SET_PDEATHSIG, _signal.SIGKILL, 0, 0, 0)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(number, _signal.SIG_DFL)
        # A second layer of rules also keeps the command out of the warden's memory.
        enforce(rules)
        listener = filtering.install()
        warden.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])
        os.close(listener)
        os.execv(command[0], command)
    except OSError as error:
        _give_up(error)


def _close_inherited(keep: int) -> None:
    """Whoever holds the other end of one must see it close when the command closes it."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if descriptor > 2 and descriptor != keep and os.get_inheritable(descriptor):
                os.close(descriptor)


class _Warden:
    def __init__(self, places: Places, refusals: int, *, network: bool) -> None:
        self._files = FileCalls(places)
        self._sockets = sockets.Sockets(self._files, network=network)
        self._refusals: int | None = refusals

    def serve(self, child: int, listener: int, signals: int) -> int:
        """Returns the command's exit code, as a shell gives it."""
        poll = select.poll()
        for source in (listener, signals):
            poll.register(source, select.POLLIN)
        while True:
            for source, events in poll.poll():
                if source == signals:
                    if (code := _ending(child, os.read(signals, 4096))) is not None:
                        return code
                elif events & select.POLLIN:
                    # The caller may have been killed or interrupted meanwhile.
                    with contextlib.suppress(FileNotFoundError, InterruptedError):
                        self._guard(Call(listener), self._answer)

    def _answer(self, call: Call) -> Later | None:
        if call.name in SHAPES:
            return self._files.answer(call)
        if call.name in sockets.CALLS:
            return self._sockets.answer(call)
        if call.name in filtering.REFUSED:
            raise Refused(filtering.REFUSED[call.name])
        family.answer(call)
        return None

    def _guard(self, call: Call, answer: Callable[[Call], Later | None]) -> None:
        """Sees to it that the call gets an answer."""
        try:
            if later := answer(call):
                _thread.start_new_thread(self._guard, (call, lambda _: later()))
        except OSError as error:
            call.fail(error.errno or errno.EIO)
        except Exception as error:
            self._record(str(error) if isinstance(error, Refused) else f"call `{call.name}` in a rare way")
            call.fail(errno.EACCES)

    def _record(self, deed: str) -> None:
        refusals, self._refusals = self._refusals, None
        if refusals is not None:
            os.write(refusals, os.fsencode(deed))


def _ending(child: int, signals: bytes) -> int | None:
    for number in _ENDING:
        if number in signals:
            return 128 + int(number)
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == child:
            code = os.waitstatus_to_exitcode(ended[1])
            return code if code >= 0 else 128 - code
    return None
