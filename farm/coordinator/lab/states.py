"""What holds mean for workers, devices and the queue. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from farm.coordinator.worker_state import WorkerState
from farm.records.hosts import Device, Host, Target
from farm.records.lab import WHOLE_WORKER, DeviceStatus, Hold, RunningCell, State, WorkerStatus

_MOST_NAMED = 3

Running = Mapping[tuple[str, str], Sequence[RunningCell]]
"""By worker and device."""


def without_held(workers: Sequence[WorkerState], holds: Sequence[Hold]) -> list[WorkerState]:
    """Leaves out the workers that are held, and marks the held devices of the others."""
    closed: dict[str, set[str]] = {}
    for hold in holds:
        closed.setdefault(hold.worker, set()).add(hold.device)
    return [
        replace(worker, held=ids) if (ids := closed.get(worker.host.name)) else worker
        for worker in workers
        if WHOLE_WORKER not in closed.get(worker.host.name, ())
    ]


def worker_status(worker: WorkerState, holds: Sequence[Hold], running: Running) -> WorkerStatus:
    state, reason = worker.state()
    host = worker.host.replace(online=state is not State.OFFLINE)
    # Of two holds, an operator's says more than a quarantine.
    own = {
        c.device: c for c in sorted(holds, key=lambda c: c.state is State.OFFLINE) if c.worker == host.name
    }
    if (drain := own.get(WHOLE_WORKER)) and state is not State.OFFLINE:
        state, reason = drain.state, drain.reason

    def status(device: Device) -> DeviceStatus:
        cells = tuple(running.get((host.name, device.id), ()))
        if hold := own.get(device.id):
            return DeviceStatus(device=device, state=hold.state, reason=hold.reason, running=cells)
        if device.id in worker.gone:
            return DeviceStatus(device=device, state=State.OFFLINE, reason="it has vanished", running=cells)
        return DeviceStatus(device=device, state=_busy(state, bool(cells)), reason=reason, running=cells)

    devices = tuple(map(status, host.devices))
    return WorkerStatus(
        host=host,
        state=_busy(state, any(one.running for one in devices)),
        reason=reason,
        seen=worker.seen,
        drained=drain is not None,
        devices=devices,
    )


def hosts_for_jobs(workers: Sequence[WorkerState], holds: Sequence[Hold]) -> list[Host]:
    """A new row is tied to one kind of host, so it sees a closed device only if none of that name is open."""
    found = [worker_status(one, holds, {}) for one in workers]

    def usable(one: DeviceStatus) -> bool:
        # A rest is over in seconds.
        return one.state.open or one.state is State.RESTING

    open_names = {one.device.name for worker in found for one in worker.devices if usable(one)}

    def shown(worker: WorkerStatus) -> tuple[Device, ...]:
        if not worker.host.online:
            return worker.host.devices
        return tuple(one.device for one in worker.devices if usable(one) or one.device.name not in open_names)

    return [worker.host.replace(devices=shown(worker)) for worker in found]


def why_waiting(target: Target, workers: Sequence[WorkerStatus]) -> str:
    lane = target.on_any_host.lane
    fitting = [
        (worker.host.name, one)
        for worker in workers
        for one in worker.devices
        if target.host in (None, worker.host.name)
        and any(own.lane == lane for own in worker.host.targets(one.device))
    ]
    if any(one.state.open for _, one in fitting):
        return f"waiting for a free {target.device}"
    if not fitting:
        return f"no worker has {target.device} with the kernel and driver that the run began on"
    return "; ".join(
        f"{target.device} on {name} is {one.state}{f' ({one.reason})' if one.reason else ''}"
        for name, one in fitting[:_MOST_NAMED]
    )


def _busy(state: State, running: bool) -> State:
    return State.BUSY if running and state is State.READY else state
