"""The machines."""

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import operation
from farm.records.hosts import Host


@operation("GET", "/hosts")
def list_hosts(coordinator: Coordinator) -> list[Host]:
    """Every worker's machine, with its devices and drivers."""
    return coordinator.fleet.hosts(None)
