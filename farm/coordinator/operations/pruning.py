"""Making room: old files go, and what they showed stays."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import operation
from farm.records.files import Pruned
from farm.store.needs import earliest_start, named_files, needed_files
from farm.store.tables import now


@operation("POST", "/prunings")
def prune(coordinator: Coordinator, days: Annotated[int, Field(ge=0, le=36_500)]) -> Pruned:
    """Removes the logs, artifacts and jobs' files that no run has needed for so many days."""
    mark = coordinator.pairing.require()
    since = now() - timedelta(days=days)
    unneeded = set(coordinator.files.hashes())
    with coordinator.database.read() as connection:
        before = min(since, earliest_start(connection) or since)
        unneeded.difference_update(needed_files(connection, since))
        if inherited := set(coordinator.files.written_before(unneeded, mark.since)):
            unneeded -= inherited.difference(named_files(connection))
    return coordinator.files.prune(unneeded, before.timestamp())
