"""The fleet of a lab: workers on other machines, each with a Celery queue of its own."""

import logging
import math
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta

from farm.client.broker import Sender
from farm.coordinator.active_runs import ActiveRuns
from farm.coordinator.attempts import Attempts
from farm.coordinator.background import Background
from farm.coordinator.lab.leases import lapsed
from farm.coordinator.lab.states import hosts_for_jobs
from farm.coordinator.worker_state import WorkerState
from farm.records.errors import LabError
from farm.records.hosts import Host
from farm.records.lab import Hold
from farm.records.observation import Observation
from farm.records.runs import AttemptState, UnderWay
from farm.store import queue, workers
from farm.store.store import Store
from farm.store.tables import now

logger = logging.getLogger("farm")

_BROKER_CHECK_SECONDS = 1.0
_REST_PER_WORKER, _LONGEST_REST = 0.001, 1.0
"""Seconds between two looks at all that is under way, which is much in a large lab."""
_SEEN_SECONDS = 60
"""How stale a worker's stored `seen` may get."""


class LabFleet:
    def __init__(
        self,
        store: Store,
        active: ActiveRuns,
        background: Background,
        *,
        lease: timedelta,
        patience: timedelta,
    ) -> None:
        self.lease, self.patience = lease, patience
        self.store, self.active, self.attempts = store, active, Attempts(store, active)
        self._sender = Sender(store.settings.broker_url or "")
        stored = store.query(workers.load_workers)
        self.by_name = {host.name: WorkerState(host, key, seen, online_until=0) for host, key, seen in stored}
        self.holds: Sequence[Hold] = ()
        self.under_way: frozenset[int] = frozenset()
        """Like `holds`, as of the last `tend`. It also holds what has been sent since."""
        self.longest_silence = lease.total_seconds() / 3
        self.broker_trouble: str | None = None
        self._tended = self._seen_saved = self._awake_since = -math.inf
        # On a thread of its own: a broker that was cut off takes seconds to fail.
        background.repeat(self._check_broker, _BROKER_CHECK_SECONDS)

    def workers(self) -> list[WorkerState]:
        admitted = self.store.query(workers.admitted_workers)
        found = [one for name, one in sorted(self.by_name.items()) if name in admitted]
        trouble = self.broker_trouble
        return [replace(one, trouble=trouble) if trouble and one.state()[0].open else one for one in found]

    def hosts(self, named: Collection[str] | None) -> list[Host]:
        return hosts_for_jobs(self.workers(), self.holds)

    def ready_workers(self) -> Sequence[WorkerState]:
        if self.broker_trouble:
            return []
        return [one for one in list(self.by_name.values()) if one.state()[0].open]

    def send(self, messages: Sequence[tuple[str, int]]) -> None:
        attempts = [attempt for _, attempt in messages]
        self.under_way = self.under_way.union(attempts)
        if not self.broker_trouble:
            try:
                self._sender.send(messages)
                return
            except LabError as error:
                self._note_broker(str(error))
        self._requeue(attempts)

    def tend(self) -> None:
        if time.monotonic() - self._tended < min(_REST_PER_WORKER * len(self.by_name), _LONGEST_REST):
            return
        with self.store.read() as connection:
            under_way = self.active.under_way(connection)
            self.holds = workers.load_holds(connection)
        self.under_way = frozenset(one.attempt for one in under_way)
        known = dict(self.by_name)
        troubled = {name for name, one in known.items() if one.trouble}
        unclaimed = [one for one in under_way if one.state is AttemptState.SENT]
        self._requeue([one.attempt for one in unclaimed if one.worker in troubled])
        if self._has_listened_for_a_lease():
            heard = {n: one.holding for n, one in known.items() if one.silence() < self.lease.total_seconds()}
            for one in lapsed(under_way, heard, now()):
                self._take_back(one)
        if time.monotonic() - self._seen_saved >= _SEEN_SECONDS:
            self._seen_saved = time.monotonic()
            self.store.change(
                workers.mark_seen, [n for n, one in known.items() if one.silence() < _SEEN_SECONDS]
            )

    def close(self) -> None:
        self._sender.close()

    def _check_broker(self) -> None:
        try:
            self._sender.check()
        except LabError as error:
            self._note_broker(str(error))
        else:
            self._note_broker(None)

    def _note_broker(self, trouble: str | None) -> None:
        if trouble and not self.broker_trouble:
            logger.error("%s", trouble)
        elif self.broker_trouble and not trouble:
            logger.info("The broker takes messages again.")
        self.broker_trouble = trouble

    def _has_listened_for_a_lease(self) -> bool:
        """Workers are not to blame for the time when this process or its database was away."""
        clock = time.monotonic()
        if clock - self._tended > self.longest_silence:
            self._awake_since = clock
        self._tended = clock
        return clock - self._awake_since >= self.lease.total_seconds()

    def _take_back(self, one: UnderWay) -> None:
        if one.state is AttemptState.SENT:
            self._requeue([one.attempt])
            if worker := self.by_name.get(one.worker):
                worker.note("it did not pick up its work. Can it reach the broker?")
            return
        silent = Observation(fault=f"{one.worker} fell silent while it ran the attempt")
        expected = [AttemptState.RUNNING]
        if self.attempts.record(
            one.attempt, silent, worker=one.worker, expected=expected, to=AttemptState.LOST
        ):
            logger.warning("Attempt %d is lost: %s.", one.attempt, silent.fault)

    def _requeue(self, attempts: list[int]) -> None:
        if attempts:
            self.store.change(queue.requeue, attempts, [AttemptState.SENT])
