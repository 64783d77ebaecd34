"""The fleet of a lab: workers on other machines, each with a Celery queue of its own."""

import logging
import math
import time
from collections.abc import Collection, Sequence
from datetime import timedelta

from farm.client.broker import Sender
from farm.coordinator.coordinator import Coordinator
from farm.coordinator.lab.leases import lapsed
from farm.coordinator.lab.members import Member
from farm.coordinator.lab.states import hosts_for_jobs
from farm.coordinator.recording import record
from farm.coordinator.scheduling import Station
from farm.records.errors import LabError
from farm.records.hosts import Host
from farm.records.lab import Hold, Presence, State
from farm.records.observation import Observation
from farm.records.runs import AttemptState, UnderWay
from farm.store import queue, workers
from farm.store.tables import now

logger = logging.getLogger("farm")

_BROKER_PAUSE = 1.0
_SEEN_SECONDS = 60
"""How stale a worker's stored `seen` may get."""


class LabFleet:
    def __init__(self, coordinator: Coordinator, *, lease: timedelta, patience: timedelta) -> None:
        self.lease, self.patience = lease, patience
        self._coordinator = coordinator
        self._sender = Sender(coordinator.settings.broker_url or "")
        with coordinator.database.read() as connection:
            stored = workers.load_workers(connection)
        self.members = {one.host.name: Member(one.host, one.session, one.seen) for one in stored}
        self.closures: Sequence[Hold] = ()
        self.under_way: frozenset[int] = frozenset()
        """Like `closures`, as of the last `tend`."""
        self._longest_silence = lease.total_seconds() / 3
        self._broker_trouble = ""
        self._broker_failed = self._tended = self._seen_saved = self._awake_since = -math.inf

    def workers(self) -> list[Presence]:
        with self._coordinator.database.read() as connection:
            admitted = workers.admitted_workers(connection)
        found = [
            one.presence(self._longest_silence)
            for name, one in sorted(self.members.items())
            if name in admitted
        ]
        cut_off = {"state": State.RESTING, "reason": self._broker_trouble}
        return [
            one.model_copy(update=cut_off) if self._broker_trouble and one.state.open else one
            for one in found
        ]

    def hosts(self, virtual: Collection[str] | None) -> list[Host]:
        return hosts_for_jobs(self.workers(), self.closures)

    def stations(self) -> Sequence[Station]:
        if self._broker_is_down():
            return []
        return [
            station
            for one in list(self.members.values())
            if (station := one.station) and one.state(self._longest_silence)[0] is State.READY
        ]

    def send(self, worker: str, attempt: int) -> None:
        if not self._broker_is_down():
            try:
                self._sender.send(worker, attempt)
                self._broker_trouble = ""
                return
            except LabError as error:
                if not self._broker_trouble:
                    logger.error("%s", error)
                self._broker_trouble, self._broker_failed = str(error), time.monotonic()
        self._requeue([attempt])

    def tend(self) -> None:
        with self._coordinator.database.read() as connection:
            # A `farm submit` on this machine may be running attempts of its own in the same database.
            under_way = [one for one in queue.under_way(connection) if one.run in self._coordinator.driven]
            self.closures = workers.load_closures(connection)
        self.under_way = frozenset(one.attempt for one in under_way)
        members = dict(self.members)
        troubled = {name for name, one in members.items() if one.beat.trouble}
        self._requeue(
            [one.attempt for one in under_way if one.worker in troubled and one.state is AttemptState.SENT]
        )
        if self._has_listened_for_a_lease():
            heard = {
                n: one.beat.holding
                for n, one in members.items()
                if one.silence() < self.lease.total_seconds()
            }
            for one in lapsed(under_way, heard, now()):
                self._take_back(one)
        if time.monotonic() - self._seen_saved >= _SEEN_SECONDS:
            self._seen_saved = time.monotonic()
            with self._coordinator.database.write() as connection:
                workers.mark_seen(
                    connection, [n for n, one in members.items() if one.silence() < _SEEN_SECONDS]
                )

    def close(self) -> None:
        self._sender.close()

    def _broker_is_down(self) -> bool:
        return time.monotonic() - self._broker_failed < _BROKER_PAUSE

    def _has_listened_for_a_lease(self) -> bool:
        """Workers are not to blame for the time when this process or its database was away."""
        clock = time.monotonic()
        if clock - self._tended > self._longest_silence:
            self._awake_since = clock
        self._tended = clock
        return clock - self._awake_since >= self.lease.total_seconds()

    def _take_back(self, one: UnderWay) -> None:
        if one.state is AttemptState.SENT:
            self._requeue([one.attempt])
            if member := self.members.get(one.worker):
                member.note("it did not pick up its work. Can it reach the broker?")
            return
        silent = Observation(fault=f"{one.worker} fell silent while it ran the attempt")
        expected = [AttemptState.RUNNING]
        if record(
            self._coordinator, one.attempt, silent, worker=one.worker, expected=expected, to=AttemptState.LOST
        ):
            logger.warning("Attempt %d is lost: %s.", one.attempt, silent.fault)

    def _requeue(self, attempts: list[int]) -> None:
        if attempts:
            with self._coordinator.database.write() as connection:
                queue.requeue(connection, attempts, [AttemptState.SENT])
