"""Which queued attempt goes to which free device. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from farm.coordinator.worker_state import WorkerState
from farm.records.hosts import Device, Host, Target
from farm.records.runs import Queued, UnderWay

Pool = tuple[str, str]
"""A worker's name, and an exclusive device's id or _SHARED for the host's slots."""
_SHARED = ""


@dataclass(frozen=True, slots=True)
class Assignment:
    attempt: Queued
    host: Host
    device: str


class FreeSlots:
    """The places that are free on each worker."""

    def __init__(self, workers: Sequence[WorkerState], under_way: Iterable[UnderWay]) -> None:
        self._free = {
            _pool(s.host, d): 1 if d.exclusive else s.host.slots for s in workers for d in s.host.devices
        }
        for one in under_way:
            pool = (one.worker, one.device if (one.worker, one.device) in self._free else _SHARED)
            self._free[pool] = max(0, self._free.get(pool, 0) - 1)
        self._workers: dict[str, set[str]] = defaultdict(set)
        self._open: dict[str, list[tuple[WorkerState, Device, Pool]]] = defaultdict(list)
        for worker in workers:
            for lane, devices in worker.lanes.items():
                self._workers[lane].add(worker.host.name)
                pools = [(worker, device, _pool(worker.host, device)) for device in devices]
                self._open[lane] += [one for one in pools if self._free[one[2]]]

    def add_lane(self, target: Target) -> None:
        """For a target that names its host."""
        general = target.on_any_host.lane
        if target.host and target.host in self._workers.get(general, ()):
            self._workers[target.lane] = {target.host}
            self._open[target.lane] = [one for one in self._open[general] if one[0].host.name == target.host]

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
        worker, device, pool = max(
            places, key=lambda one: (attempt.environment in one[0].environments, self._free[one[2]])
        )
        self._free[pool] -= 1
        return Assignment(attempt, worker.host, device.id)


def _pool(host: Host, device: Device) -> Pool:
    return host.name, device.id if device.exclusive else _SHARED


def assign(
    slots: FreeSlots, heads: Mapping[str, Sequence[Queued]], served: Mapping[str, int]
) -> list[Assignment]:
    """Takes the head of each lane in order, and a number that is higher the later a lane was last served.

    Priority goes first. Within a lane, runs take turns; lanes that share a host's slots take turns too.
    """
    queue = [
        (one.rank, place, served.get(lane, 0), one.attempt, one)
        for lane, head in heads.items()
        for place, one in enumerate(head)
    ]
    return [assignment for *_, one in sorted(queue) if (assignment := slots.place(one))]
