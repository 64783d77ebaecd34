"""Workers, their devices and drivers, and the queue."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations.lab import lab_status, worker_statuses
from farm.records.lab import State, WorkerStatus
from farm.store import workers
from farm_web.pages.page import PageNumber, ServedFarm, paged, render

router = APIRouter()

_WORKERS_PER_PAGE = 40


@dataclass(frozen=True, slots=True)
class Trouble:
    name: str
    state: State
    reason: str


@router.get("/lab")
def lab_page(request: Request, farm: ServedFarm, page: PageNumber = 1) -> Response:
    status = lab_status(farm)
    troubled_first = sorted(status.workers, key=lambda worker: not _troubles(worker))
    return render(request, "lab.html", status=status, workers=paged(troubled_first, page, _WORKERS_PER_PAGE))


def troubles(farm: Coordinator) -> list[Trouble]:
    """The workers and devices that take no work."""
    with farm.store.read() as connection:
        # Describing this machine tries each virtual GPU, which the home page should not have to wait for.
        if not farm.settings.broker_url and not workers.load_holds(connection):
            return []
    return [trouble for worker in worker_statuses(farm) for trouble in _troubles(worker)]


def _troubles(worker: WorkerStatus) -> list[Trouble]:
    if not worker.state.open:
        return [Trouble(worker.host.name, worker.state, worker.reason)]
    return [
        Trouble(f"{one.device.name} on {worker.host.name}", one.state, one.reason)
        for one in worker.devices
        if not one.state.open
    ]
