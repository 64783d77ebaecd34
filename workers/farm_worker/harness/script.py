"""Runs an unmodified script as `python script.py` would."""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from .exceptions import note_what_is_left
from .hooks import install_hooks
from .memory import sample_repetitions
from .observer import Observer
from .own_code import note_program_at_exit
from .request import Obstacle

# The launcher's module is still running when the script's takes its place.
_LAUNCHER = sys.modules["__main__"]


def run_script(observer: Observer) -> None:
    request = observer.request
    path = request.path(request.repro["script"])
    if not os.path.isfile(path):
        raise Obstacle(f"{request.repro['script']} is not among the job's files")
    install_hooks(observer, sample_memory=request.leak)
    if request.own_program:
        note_program_at_exit(observer.journal, path)
    sys.path.insert(0, os.path.dirname(path))
    folder = os.getcwd()

    def run_once() -> None:
        os.chdir(folder)
        sys.argv = [os.path.relpath(path), *request.repro.get("args", ())]
        try:
            with observer.journal.during("run"):
                _execute(path)
        except SystemExit as ending:
            if ending.code not in (None, 0):
                note_what_is_left(observer.journal, ending)
                raise

    run_once()
    if request.leak and not observer.sampler.has_enough:
        observer.sampler.active = False
        try:
            sample_repetitions(observer.journal, run_once, request.timeout)
        except Obstacle:
            raise
        except (Exception, SystemExit) as error:
            # It passed once, so this may only mean that it was not written to run twice in one process.
            raise Obstacle(
                f"`check: leak` could not run the script again: {error}. Have it infer in a loop of its own"
            ) from None


def _execute(path: str) -> None:
    """Not runpy, which clears the script's globals before the interpreter's own teardown would."""
    module = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    sys.modules["__main__"] = module
    exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(module))
