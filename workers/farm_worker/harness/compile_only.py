"""Keeps inferences from a device that may only compile, yet lets the repro compile all its models.

The repro is ended at an inference if it can compile nothing more. Otherwise the inference is skipped.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import Any, NoReturn

from . import own_code
from .observer import Observer

_NOTICE = "farm: no inference runs in this cell, so any results below are made up"
_PATIENCE_SECONDS = 10
"""How long the repro may go on inferring with no new compilation."""


class InferenceGuard:
    def __init__(self, observer: Observer) -> None:
        self._observer, self._journal = observer, observer.journal
        self._compile_seconds = -1.0
        self._deadline = 0.0

    def skip(self, request: Any) -> Any:
        """Gives zeros in place of an inference's results, or ends the repro."""
        if self._compile_seconds != self._observer.compile_seconds:
            self._compile_seconds = self._observer.compile_seconds
            self._deadline = time.monotonic() + _PATIENCE_SECONDS
        if self._may_compile_more() and time.monotonic() < self._deadline:
            self._note_stop(going_on=True)
            with contextlib.suppress(Exception):
                results = request.results
                for values in results.values():
                    values.fill(0)
                return results
        return self.stop()

    def stop(self) -> NoReturn:
        """A child that has nothing left ends alone, since its parent may start more."""
        more = self._may_compile_more()
        alone = self._observer.request.own_program and not more and not self._journal.is_main
        self._note_stop(going_on=alone)
        if more:
            self._journal.note(compiles_left=True)
        self._journal.end(alone=alone)

    def _note_stop(self, *, going_on: bool) -> None:
        journal = self._journal
        journal.succeeded()
        if not journal.noted("stopped"):
            journal.note(stopped=True, stopped_at=time.monotonic_ns())
        if going_on and not journal.noted("skip_notice"):
            journal.note(skip_notice=_NOTICE)
            print(_NOTICE, file=sys.stderr, flush=True)

    def _may_compile_more(self) -> bool:
        if not self._observer.request.own_program:
            return False
        stack = own_code.current_stack()
        with self._journal.own_work():
            in_a_library = any(_is_a_library(path) for path, _ in stack)
            return in_a_library or own_code.may_compile_after(stack, within_statement=True)


def _is_a_library(path: str) -> bool:
    """A test runner, a pool or a pipeline may call more code that compiles. A launcher does not."""
    is_module = path.endswith(".py") and os.path.basename(path) != "runpy.py"
    return is_module and not own_code.is_own(path) and not own_code.is_openvinos(path)
