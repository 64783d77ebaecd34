"""Keeps the schedule while a coordinator serves. All that it goes by is in SQL."""

import logging
import time
from datetime import timedelta

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.nightly import nights
from farm.coordinator.nightly.notifications import deliver
from farm.store import nightly
from farm.store.tables import now

logger = logging.getLogger("farm")

_TICK_SECONDS = 1
_RETRY_SECONDS = 60
_RETRY_BUILD = timedelta(hours=1)
"""Or a job that looks for a build every minute would make a run every minute while a device is offline."""


def keep_schedule(coordinator: Coordinator) -> None:
    """On two threads, so that a slow receiver holds up no night."""
    retry_at = 0.0

    def notify() -> None:
        nonlocal retry_at
        if time.monotonic() >= retry_at:
            for problem in deliver(coordinator.store):
                logger.warning("%s", problem)
                retry_at = time.monotonic() + _RETRY_SECONDS

    coordinator.background.repeat(lambda: _tend(coordinator), _TICK_SECONDS)
    coordinator.background.repeat(notify, _TICK_SECONDS)


def _tend(coordinator: Coordinator) -> None:
    with coordinator.store.read() as connection:
        under_way = nightly.open_nights(connection)
        due = nightly.due_watches(connection, now())
    for report in under_way:
        with coordinator.background.guarded():
            nights.close(coordinator.store, report.night)
    for job in due:
        with coordinator.background.guarded():
            nights.begin(coordinator, job, retry_after=_RETRY_BUILD)
