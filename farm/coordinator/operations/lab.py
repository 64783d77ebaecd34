"""The machines."""

from functools import cache, partial
from typing import Annotated

from pydantic import Field

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.lab.states import why_waiting, worker_status
from farm.coordinator.operations.declaration import operation
from farm.records.errors import NotFoundError
from farm.records.hosts import Host
from farm.records.lab import WHOLE_WORKER, Hold, LabStatus, State, WorkerStatus
from farm.store import workers
from farm.store.tables import now

Reason = Annotated[str, Field(max_length=500)]


@operation("GET", "/hosts")
def list_hosts(coordinator: Coordinator) -> list[Host]:
    """Every worker's machine, with its devices and drivers."""
    return [worker_status(one, (), {}).host for one in coordinator.fleet.workers()]


@operation("GET", "/lab")
def lab_status(coordinator: Coordinator) -> LabStatus:
    """Workers and their devices, what each runs, and what waits and why."""
    found = worker_statuses(coordinator)
    why = cache(partial(why_waiting, workers=found))
    return LabStatus(workers=found, queue=tuple(coordinator.store.query(workers.backlog, why)))


def worker_statuses(coordinator: Coordinator) -> tuple[WorkerStatus, ...]:
    present = coordinator.fleet.workers()
    with coordinator.store.read() as connection:
        holds, running = workers.load_holds(connection), workers.running_cells(connection)
    return tuple(worker_status(one, holds, running) for one in present)


@operation("POST", "/workers/{worker}/drain")
def drain(coordinator: Coordinator, worker: str, reason: Reason = "") -> WorkerStatus:
    """Lets a worker finish what it runs, and gives it no more."""
    _devices(coordinator, worker, None)
    coordinator.store.change(
        workers.add_hold, Hold(worker=worker, state=State.DRAINING, reason=reason, since=now())
    )
    return _status(coordinator, worker)


@operation("POST", "/workers/{worker}/offline")
def take_offline(coordinator: Coordinator, worker: str, device: str, reason: Reason = "") -> WorkerStatus:
    """Gives a device, known by its id or name, no more work."""
    ids = _devices(coordinator, worker, device)
    with coordinator.store.write() as connection:
        for id in ids:
            hold = Hold(worker=worker, device=id, state=State.OFFLINE, reason=reason, since=now())
            workers.add_hold(connection, hold)
    return _status(coordinator, worker)


@operation("POST", "/workers/{worker}/online")
def bring_online(coordinator: Coordinator, worker: str, device: str | None = None) -> WorkerStatus:
    """Ends a worker's drain or, given a device, puts that back in service, even from quarantine."""
    ids = _devices(coordinator, worker, device)
    with coordinator.store.write() as connection:
        for id in ids:
            workers.lift_hold(connection, worker, id)
    coordinator.active.dispatcher_due.set()
    return _status(coordinator, worker)


def _devices(coordinator: Coordinator, worker: str, device: str | None) -> list[str]:
    hosts = {host.name: host for host in list_hosts(coordinator)}
    if worker not in hosts:
        raise NotFoundError(f"no worker is named {worker!r}. `farm lab status` lists them.")
    if device is None:
        return [WHOLE_WORKER]
    devices = hosts[worker].devices
    if ids := [one.id for one in devices if device.lower() in (one.id, one.name)]:
        return ids
    raise NotFoundError(
        f"{worker} has no device {device!r}. It has {', '.join(one.name for one in devices)}."
    )


def _status(coordinator: Coordinator, worker: str) -> WorkerStatus:
    return next(one for one in worker_statuses(coordinator) if one.host.name == worker)
