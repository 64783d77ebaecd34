"""Which queued attempt goes to which free device. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from farm.records.hosts import Device, Host
from farm.records.runs import Queued, UnderWay

_SHARED = ""
"""Stands for the host's slots, where an exclusive device has its id."""


@dataclass(frozen=True)
class Station:
    """A worker that can take work now."""

    host: Host
    closed: frozenset[str] = frozenset()
    """Ids of its devices that are quarantined or offline."""
    environments: frozenset[str] = frozenset()
    """Digests of those it has built."""

    @cached_property
    def lanes(self) -> Mapping[str, list[Device]]:
        lanes = defaultdict(list)
        for device in self.host.devices:
            if device.id not in self.closed:
                for target in self.host.targets(device):
                    lanes[target.lane].append(device)
        return dict(lanes)


@dataclass(frozen=True, slots=True)
class Assignment:
    attempt: Queued
    host: Host
    device: str


class Room:
    """The places that are free at each station."""

    def __init__(self, stations: Sequence[Station], under_way: Iterable[UnderWay]) -> None:
        self._stations: dict[str, list[Station]] = defaultdict(list)
        for station in stations:
            for lane in station.lanes:
                self._stations[lane].append(station)
        exclusive = {(s.host.name, d.id) for s in stations for d in s.host.devices if d.exclusive}
        self._taken = Counter(
            (one.worker, one.device if (one.worker, one.device) in exclusive else _SHARED)
            for one in under_way
        )

    def offers(self, lane: str) -> bool:
        return lane in self._stations

    def free_in(self, lane: str) -> int:
        return sum(
            self._free(s.host, device) for s in self._stations.get(lane, ()) for device in s.lanes[lane]
        )

    def place(self, attempt: Queued) -> Assignment | None:
        """Prefers a worker that has the environment, then the emptiest."""
        stations = self._stations.get(attempt.lane, [])
        # After a lab fault, waiting for another worker beats meeting the same fault again.
        stations = [station for station in stations if station.host.name != attempt.avoid] or stations
        places = [
            (attempt.environment in station.environments, free, station.host, device)
            for station in stations
            for device in station.lanes[attempt.lane]
            if (free := self._free(station.host, device))
        ]
        if not places:
            return None
        _, _, host, device = max(places, key=lambda place: place[:2])
        self._taken[host.name, device.id if device.exclusive else _SHARED] += 1
        return Assignment(attempt, host, device.id)

    def _free(self, host: Host, device: Device) -> int:
        if device.exclusive:
            return max(0, 1 - self._taken[host.name, device.id])
        return max(0, host.slots - self._taken[host.name, _SHARED])


def assign(room: Room, heads: Mapping[str, Sequence[Queued]], served: Mapping[str, int]) -> list[Assignment]:
    """Takes the head of each lane in order, and a number that is higher the later a lane was last served.

    Priority goes first. Within a lane, runs take turns; lanes that share a host's slots take turns too.
    """
    queue = [
        (one.rank, place, served.get(lane, 0), one.attempt, one)
        for lane, head in heads.items()
        for place, one in enumerate(head)
    ]
    return [assignment for *_, one in sorted(queue) if (assignment := room.place(one))]
