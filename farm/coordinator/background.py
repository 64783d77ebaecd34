"""The coordinator's threads, and what becomes of their errors."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from farm.records.errors import FarmError

logger = logging.getLogger("farm")

_PAUSE_AFTER_ERROR = 1.0
_JOIN_SECONDS = 0.25


class Background:
    def __init__(self, on_error: Callable[[Exception], None] | None) -> None:
        """Without `on_error`, errors are logged."""
        self._on_error = on_error
        self._closing = threading.Event()
        self._loops: dict[threading.Thread, threading.Event] = {}

    def repeat(self, step: Callable[[], object], seconds: float, wake: threading.Event | None = None) -> None:
        """Calls `step` on a new thread, and again after so many seconds, or as soon as `wake` is set."""
        woken = wake or threading.Event()

        def loop() -> None:
            while not self._closing.is_set():
                with self.guarded():
                    step()
                woken.wait(seconds)
                woken.clear()

        thread = threading.Thread(target=loop, daemon=True)
        thread.start()
        self._loops[thread] = woken

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """For work that has no caller to raise to."""
        try:
            yield
        except Exception as error:
            if self._closing.is_set():
                return
            if self._on_error:
                self._on_error(error)
            else:
                logger.error("%s", error, exc_info=not isinstance(error, FarmError))
            self._closing.wait(_PAUSE_AFTER_ERROR)

    def close(self) -> None:
        self._closing.set()
        for thread, woken in self._loops.items():
            woken.set()
            thread.join(_JOIN_SECONDS)
