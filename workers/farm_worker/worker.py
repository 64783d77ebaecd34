"""Runs attempts on this machine, for a coordinator in the same process or across the network."""

import contextlib
import errno
import logging
from dataclasses import replace
from threading import Condition, Event

from farm.records.errors import FarmError
from farm.records.hosts import Host
from farm.records.observation import Observation
from farm.records.protocol import Link, Passes, Work
from farm.records.settings import Settings
from farm_worker.attempt.faults import full_disk
from farm_worker.attempt.runner import Attempt
from farm_worker.attempt.timing_pairs import observe_pairs
from farm_worker.attempt.workspace import WorkerContext
from farm_worker.environments import Environments, Unavailable
from farm_worker.process.scratch import sweep

_CLOSING_SECONDS = 1

logger = logging.getLogger(__name__)


class Worker:
    """Every method may be called from any thread."""

    def __init__(self, settings: Settings, host: Host, link: Link, passes: Passes) -> None:
        self.environments = Environments(settings, sandboxed=host.sandboxed)
        self.host = host
        """Its owner may replace it when devices or drivers come and go."""
        self._settings, self._link, self._passes = settings, link, passes
        self._changed = Condition()
        self._stops: dict[int, Event] = {}
        self._opened: WorkerContext | None = None
        self._closed = False

    def run_attempt(self, attempt_id: int) -> None:
        """Raises only what the link raises on `claim` and `finish`."""
        stop = Event()
        with self._changed:
            if self._closed or attempt_id in self._stops:  # A message may come twice.
                return
            self._stops[attempt_id] = stop
        try:
            if not stop.is_set() and (work := self._link.claim(attempt_id)):
                observation = self._observe(work, stop)
                if not stop.is_set():
                    self._link.finish(attempt_id, observation)
        finally:
            with self._changed:
                del self._stops[attempt_id]
                self._changed.notify_all()

    def cancel(self, attempt_id: int) -> None:
        with self._changed:
            if attempt_id in self._stops:
                self._stops[attempt_id].set()

    def sweep(self) -> None:
        """Kills the orphans and removes the scratch folders of workers that died."""
        with contextlib.suppress(OSError):  # A cache that cannot be used is reported by the first attempt.
            sweep(self._settings.cache / "scratch")

    def close(self) -> None:
        with self._changed:
            if self._closed:
                return
            self._closed = True
            for stop in self._stops.values():
                stop.set()
        self.environments.close()
        with self._changed:
            self._changed.wait_for(lambda: not self._stops, _CLOSING_SECONDS)
        if self._opened:
            self._opened.close()

    def _observe(self, work: Work, stop: Event) -> Observation:
        """The one place where exceptions become observations."""
        try:
            if baseline := work.setup.baseline:
                return observe_pairs(self._open(), self._link, self._passes, work, baseline, stop)
            return Attempt(self._open(), self._link, self._passes, work, stop).observe()
        except Unavailable as error:
            return Observation(obstacle=str(error))
        except FarmError as error:
            return Observation(fault=str(error))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                return Observation(fault=full_disk(self._settings, self.host))
            return Observation(fault=f"{self.host.name} could not run the attempt: {error}")
        except Exception as error:
            if not stop.is_set():
                logger.exception("Attempt %d failed in the worker", work.attempt)
            return Observation(fault=f"The worker on {self.host.name} failed: {error!r}")

    def _open(self) -> WorkerContext:
        """Put off until needed, so that a run whose results are all reused touches no disk."""
        with self._changed:
            if self._opened is None:
                self._opened = WorkerContext.open(self._settings, self.host, self.environments)
            return replace(self._opened, host=self.host)
