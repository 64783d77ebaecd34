"""Brings the harness into the Python processes that a repro starts."""

from __future__ import annotations

import atexit
import json
import os
import sys
from types import TracebackType

from .crashes import record_crashes
from .exceptions import record_exception
from .hooks import install_hooks
from .journal import Journal
from .observer import Observer
from .request import Request

BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot")
_INVITATION = "FARM_HARNESS"


def invite(request: Request) -> None:
    """In the main process."""
    # A command line or a script's arguments could outgrow an environment variable.
    repro = {name: value for name, value in request.repro.items() if name in ("kind", "replace_cpu")}
    os.environ[_INVITATION] = json.dumps([os.getpid(), request._replace(repro=repro)])
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (BOOT, os.environ.get("PYTHONPATH"))))


def join() -> None:
    """In a child, before its own code."""
    if _INVITATION not in os.environ:
        return
    main_pid, fields = json.loads(os.environ[_INVITATION])
    request = Request(*fields)
    journal = Journal(request.journals, main_pid)
    journal.enter("run")
    with journal.own_work():
        record_crashes(journal.descriptor)
        install_hooks(Observer(request, journal), sample_memory=request.leak)
    show = sys.excepthook

    def on_exception(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        record_exception(journal, error)
        show(kind, error, error.__traceback__)

    sys.excepthook = on_exception
    atexit.register(journal.enter, "exit")
