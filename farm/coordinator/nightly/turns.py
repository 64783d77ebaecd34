"""A server and a `farm nightly run` from cron may share one FARM_HOME, so they take turns."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from farm.coordinator.coordinator import Coordinator


@contextmanager
def turn(coordinator: Coordinator, at: str) -> Iterator[None]:
    with (coordinator.settings.home / f"{at}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
