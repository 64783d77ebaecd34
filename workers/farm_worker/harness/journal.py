"""Each process keeps its facts in a file of its own, written as they happen so that they outlive it.

A journal is a header, then one JSON object a line, then a backtrace if the process crashed. The header
is mapped into memory: it holds what changes with every inference, at the cost of no system call.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import signal
import struct
import sys
import time
from typing import Callable, Iterator, NoReturn

HEADER = struct.Struct("8sQQQQ")
"""The stage; counts of compilations, inferences and those that made NaN; the time of the last success."""
COMPILES, INFERENCES, NAN_INFERENCES, _SUCCEEDED_AT = 1, 2, 3, 4
CRASH_MARK = b"\n!signal "
MAIN = "main"
STAGE_TAG = "_farm_stage"
"""The attribute that marks an exception as coming from what is under test, and says from which stage."""
END_SIGNAL = signal.SIGURG
"""A child tells the main process to end. Any process that does not expect this signal ignores it."""
_MODEL_STAGES = ("read", "convert", "compile", "infer")
_LONGEST_TEXT = 20_000
_FAILURE_CHARACTERS = 1 << 21
"""Side failures may fill this much of a journal. The worker reads only its start, and needs the rest too."""


class Journal:
    def __init__(self, folder: str, main_pid: int) -> None:
        self._folder = folder
        self._main_pid = main_pid
        self._resting = "start"
        self._active: list[str] = []
        self._noted: dict[str, object] = {}
        self._failures: set[str] = set()
        self._allowance = _FAILURE_CHARACTERS
        self.on_error: Callable[[Exception], None] = lambda _: None
        """Is told of each error in reading, converting, compiling or inferring."""
        os.makedirs(folder, exist_ok=True)
        self.descriptor = self._begin()
        os.register_at_fork(after_in_child=self._begin_after_fork)

    @property
    def is_main(self) -> bool:
        return os.getpid() == self._main_pid

    def note(self, **facts: object) -> None:
        """A later value of a fact replaces the earlier one. A dict is added to the earlier one."""
        news = {name: value for name, value in facts.items() if self._noted.get(name) != value}
        if news:
            self._noted.update(news)
            line = json.dumps(news, ensure_ascii=False).encode(errors="replace")
            # The repro may have closed the descriptor or filled the disk, and must not hear of it from us.
            with contextlib.suppress(OSError):
                os.write(self.descriptor, b"\n" + line)

    def noted(self, name: str) -> object:
        return self._noted.get(name)

    def failed(self, key: str, **facts: object) -> None:
        """Records a failure that need not end the repro. It replaces an earlier one with the same key."""
        self._allowance -= len(str(facts))
        if self._allowance > 0:
            self._failures.add(key)
            self.note(failures={key: {**facts, "at": time.monotonic_ns()}})

    def retract(self, key: str) -> None:
        if key in self._failures:
            self._failures.discard(key)
            self.note(failures={key: None})

    def succeeded(self) -> None:
        """OpenVINO has finished some work, so the repro has got over the errors that it caught before."""
        self._counters[_SUCCEEDED_AT] = time.monotonic_ns()

    def loaded(self) -> None:
        """A model has been read, converted or compiled."""
        self.note(loaded=True)
        self.succeeded()

    def count(self, counter: int) -> None:
        self._counters[counter] += 1

    def enter(self, stage: str) -> None:
        """Sets the stage that holds between calls into what is under test."""
        self._resting = stage
        self._show_stage()

    def begin(self, stage: str) -> None:
        self._active.append(stage)
        self._show_stage()

    def finish(self, stage: str) -> None:
        with contextlib.suppress(ValueError):
            self._active.remove(stage)
        self._show_stage()

    @contextlib.contextmanager
    def during(self, stage: str) -> Iterator[None]:
        """Surrounds a call into what is under test. Whatever it raises is the repro's."""
        if stage in _MODEL_STAGES and "called" not in self._noted:
            self.note(called=True)
        self.begin(stage)
        try:
            yield
        except BaseException as error:
            vars(error).setdefault(STAGE_TAG, stage)
            if stage in _MODEL_STAGES and isinstance(error, Exception):
                self.on_error(error)
            raise
        finally:
            self.finish(stage)

    @contextlib.contextmanager
    def own_work(self) -> Iterator[None]:
        """Surrounds the harness's code where a repro calls it, so that its bugs are never the repro's."""
        try:
            yield
        except RecursionError:
            raise
        except Exception as error:
            self.blame_harness(error)

    def blame_harness(self, error: BaseException) -> NoReturn:
        sys.__excepthook__(type(error), error, error.__traceback__)
        self.end(fault=shortened(f"the harness failed: {type(error).__name__}: {error}"))

    def end(self, *, alone: bool = False, **facts: object) -> NoReturn:
        """Ends the whole repro, or this process alone, past any `except`, `finally` or waiting parent."""
        self.note(**facts)
        flush_output()
        if not (alone or self.is_main):
            with contextlib.suppress(OSError):
                os.kill(self._main_pid, END_SIGNAL)
        os._exit(0)

    def _begin(self) -> int:
        name = MAIN if self.is_main else f"{time.time_ns()}-{os.getpid()}"
        flags = os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
        descriptor = os.open(os.path.join(self._folder, name), flags, 0o644)
        os.write(descriptor, bytes(HEADER.size))
        self._header = mmap.mmap(descriptor, HEADER.size)
        self._counters = memoryview(self._header).cast("Q")
        self._show_stage()
        return descriptor

    def _begin_after_fork(self) -> None:
        self._noted = {}
        descriptor = self._begin()
        # The crash handler has the number built in.
        os.dup2(descriptor, self.descriptor, inheritable=False)
        os.close(descriptor)

    def _show_stage(self) -> None:
        self._header[:8] = [self._resting, *self._active[-1:]][-1].encode().ljust(8, b"\0")


def shortened(text: str) -> str:
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n...\n{text[-half:]}"


def flush_output() -> None:
    import ctypes

    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    ctypes.CDLL(None).fflush(None)
