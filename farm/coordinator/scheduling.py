"""Which queued attempt goes to which free device. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from farm.records.hosts import Device, Host
from farm.records.runs import Queued, UnderWay

Pool = tuple[str, str]
"""A worker's name, and an exclusive device's id or _SHARED for the host's slots."""
_SHARED = ""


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


class FreeSlots:
    """The places that are free at each station."""

    def __init__(self, stations: Sequence[Station], under_way: Iterable[UnderWay]) -> None:
        self._free = {
            _pool(s.host, d): 1 if d.exclusive else s.host.slots for s in stations for d in s.host.devices
        }
        for one in under_way:
            pool = (one.worker, one.device if (one.worker, one.device) in self._free else _SHARED)
            self._free[pool] = max(0, self._free.get(pool, 0) - 1)
        self._workers: dict[str, set[str]] = defaultdict(set)
        self._open: dict[str, list[tuple[Station, Device, Pool]]] = defaultdict(list)
        for station in stations:
            for lane, devices in station.lanes.items():
                self._workers[lane].add(station.host.name)
                pools = [(station, device, _pool(station.host, device)) for device in devices]
                self._open[lane] += [one for one in pools if self._free[one[2]]]

    def offers(self, lane: str) -> bool:
        return lane in self._workers

    def free_in(self, lane: str) -> int:
        return sum(self._free[pool] for _, _, pool in self._open[lane])

    def place(self, attempt: Queued) -> Assignment | None:
        """Prefers a worker that has the environment, then the emptiest."""
        # After a lab fault, waiting for another worker beats meeting the same fault again.
        avoid = attempt.avoid if len(self._workers.get(attempt.lane, ())) > 1 else None
        places = [one for one in self._open[attempt.lane] if self._free[one[2]] and one[2][0] != avoid]
        if not places:
            return None
        station, device, pool = max(
            places, key=lambda one: (attempt.environment in one[0].environments, self._free[one[2]])
        )
        self._free[pool] -= 1
        return Assignment(attempt, station.host, device.id)


def _pool(host: Host, device: Device) -> Pool:
    return host.name, device.id if device.exclusive else _SHARED


def assign(
    room: FreeSlots, heads: Mapping[str, Sequence[Queued]], served: Mapping[str, int]
) -> list[Assignment]:
    """Takes the head of each lane in order, and a number that is higher the later a lane was last served.

    Priority goes first. Within a lane, runs take turns; lanes that share a host's slots take turns too.
    """
    queue = [
        (one.rank, place, served.get(lane, 0), one.attempt, one)
        for lane, head in heads.items()
        for place, one in enumerate(head)
    ]
    return [assignment for *_, one in sorted(queue) if (assignment := room.place(one))]
