"""Frees disk space. Old files are removed, and the results stay."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from farm.coordinator.operations.declaration import store_operation
from farm.records.files import Pruned
from farm.store.needed_files import earliest_start, named_files, needed_files
from farm.store.store import Store
from farm.store.tables import now


@store_operation("POST", "/prunings")
def prune(store: Store, days: Annotated[int, Field(ge=0, le=36_500)]) -> Pruned:
    """Removes the logs, artifacts and jobs' files that no run has needed for so many days."""
    mark = store.link.require()
    since = now() - timedelta(days=days)
    unneeded = set(store.files.hashes())
    with store.read() as connection:
        before = min(since, earliest_start(connection) or since)
        unneeded.difference_update(needed_files(connection, since))
        if inherited := set(store.files.written_before(unneeded, mark.since)):
            unneeded -= inherited.difference(named_files(connection))
    return store.files.prune(unneeded, before.timestamp())
