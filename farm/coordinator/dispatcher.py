"""Hands queued attempts to free devices, at the last moment, so that SQL is the only queue."""

import itertools
import threading
from datetime import datetime
from typing import TYPE_CHECKING

from farm.coordinator.lab.states import open_stations
from farm.coordinator.recording import record
from farm.coordinator.scheduling import Assignment, FreeSlots, assign
from farm.records.hosts import Target
from farm.records.observation import Observation
from farm.records.runs import AttemptState
from farm.store import attempts, queue, workers
from farm.store.tables import now

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator

_SPARE = 8
"""Looked at beyond the free places, in case those at the head must avoid the worker that is free."""
_STRANDED_AT_ONCE = 200
_REST_PER_WORKER = 0.0001


class Dispatcher:
    def __init__(self, coordinator: "Coordinator") -> None:
        self._coordinator = coordinator
        self._woken = threading.Event()
        self._clock = itertools.count(1)
        self._workers = 0
        self._served: dict[str, int] = {}
        self._missing_since: dict[str, datetime] = {}

    def wake(self) -> None:
        self._woken.set()

    def wait(self, seconds: float) -> None:
        # A step looks at every worker, so in a large lab one step serves several results.
        self._coordinator.pause(_REST_PER_WORKER * self._workers)
        self._woken.wait(seconds)
        self._woken.clear()

    def waiting_for(self, run: int) -> str | None:
        """Says which of a run's targets no worker offers now."""
        for lane, target in self._coordinator.driven.get(run, {}).items():
            if since := self._missing_since.get(lane):
                until = since + self._coordinator.fleet.patience
                return f"waiting for {_name(target)} to come online, until {until:%H:%M} UTC"
        return None

    def step(self) -> None:
        coordinator = self._coordinator
        driven = coordinator.driven
        lanes = {lane: target for targets in driven.values() for lane, target in targets.items()}
        if not lanes:
            self._missing_since = {}
            return
        with coordinator.database.read() as connection:
            # In this order: a sick device is closed before its attempt ends.
            busy = [one for one in queue.under_way(connection) if one.run in driven]
            stations = open_stations(coordinator.fleet.stations(), workers.load_closures(connection))
            room, self._workers = FreeSlots(stations, busy), len(stations)
            heads = {
                lane: queue.head_of(connection, lane, list(driven), free + _SPARE)
                for lane in lanes
                if (free := room.free_in(lane))
            }
        self._send(assign(room, heads, self._served))
        self._missing_since = {
            lane: self._missing_since.get(lane, now()) for lane in lanes if not room.offers(lane)
        }
        for lane, since in self._missing_since.items():
            if now() - since >= coordinator.fleet.patience:
                self._give_up(lane, lanes[lane])

    def _send(self, assignments: list[Assignment]) -> None:
        if not assignments:
            return
        coordinator = self._coordinator
        until = now() + coordinator.fleet.lease
        # If a power cut undoes this, the attempts are only sent once more.
        with coordinator.database.write(durable=False) as connection:
            host_keys = attempts.add_hosts(connection, [one.host for one in assignments])
            seats = {
                one.attempt.attempt: queue.Placement(one.host.name, one.device, host_key)
                for one, host_key in zip(assignments, host_keys, strict=True)
            }
            sent = queue.mark_sent(connection, seats, until)
        for one in assignments:
            if one.attempt.attempt in sent:
                self._served[one.attempt.lane] = next(self._clock)
                coordinator.fleet.send(one.host.name, one.attempt.attempt)

    def _give_up(self, lane: str, target: Target) -> None:
        coordinator = self._coordinator
        with coordinator.database.read() as connection:
            stranded = queue.head_of(connection, lane, list(coordinator.driven), _STRANDED_AT_ONCE)
        observation = Observation(fault=f"{_name(target)} is offline, or its kernel or driver has changed")
        for one in stranded:
            record(coordinator, one.attempt, observation, worker=None, expected=[AttemptState.QUEUED])


def _name(target: Target) -> str:
    return f"{target.device} with driver {target.driver.name}" if target.driver else target.device
