"""Which nightly builds the stored results rest on."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, select, union

from farm.records.base import Record
from farm.records.builds import Build, Channel, Wheel
from farm.records.nightly import NightBaseline
from farm.records.runs import Role
from farm.store.cells import load_setups
from farm.store.database import batches
from farm.store.nightly import open_nights
from farm.store.runs import load_run, unfinished_runs
from farm.store.tables import attempts, cells, changes, runs, watches

Used = dict[Build, set[Wheel]]
"""Each build with those of its wheels that ran."""


def builds_of_run(connection: Connection, run: int, *, night: bool) -> Used:
    """Those on the two sides of its changes. Any build of a night may become the last that a row tested."""
    if night:
        return _used(connection, connection.scalars(select(cells.c.id).where(cells.c.run_id == run)).all())
    return _used(connection, _cells_of_changes(connection, run))


def builds_rested_on(connection: Connection) -> Used:
    """By any change, or as a watched job's last tested build."""
    # In the order in which a build passes through them, so that a night that closes meanwhile is not missed.
    nights = [night.run for night in open_nights(connection)]
    ids = [*connection.scalars(select(cells.c.id).where(cells.c.run_id.in_(nights)))]
    for baseline in connection.scalars(select(watches.c.standing)).all():
        ids += [result.cell.id for result in NightBaseline.model_validate_json(baseline).last_results]
    return _used(connection, [*ids, *_cells_of_changes(connection, None)])


def builds_under_way(connection: Connection) -> Iterator[Build]:
    for run in unfinished_runs(connection):
        yield from load_run(connection, run).matrix.builds()


def _cells_of_changes(connection: Connection, run: int | None) -> list[int]:
    """With the `prepare` of their runs, without which they cannot run again."""
    own = select(runs.c.id).where(runs.c.imported.is_(None))
    which = changes.c.run_id.in_(own) if run is None else changes.c.run_id == run
    changed = select(changes.c.run_id).where(which)
    query = union(
        select(changes.c.before_cell).where(which),
        select(changes.c.after_cell).where(which),
        select(cells.c.id).where(cells.c.run_id.in_(changed), cells.c.role == Role.PREPARE),
    )
    return list(connection.scalars(query))


def _used(connection: Connection, ids: Iterable[int]) -> Used:
    keys: set[str] = set()
    for batch in batches(sorted(set(ids))):
        of_cells = select(cells.c.setup_key).where(cells.c.id.in_(batch), cells.c.setup_key.is_not(None))
        keys.update(connection.scalars(of_cells.distinct()).all())
    used: Used = {}
    for some in batches(sorted(keys)):
        for key, setup in load_setups(connection, some).items():
            if (build := setup.environment.openvino) and build.channel is Channel.NIGHTLY:
                for python in _pythons(connection, key):
                    used.setdefault(build, set()).update(setup.environment.wheels_for(python))
    return used


class _Ran(Record):
    """The one field of an observation that says which wheel ran."""

    python: str | None = None


def _pythons(connection: Connection, setup: str) -> set[str]:
    """By setup, because the cell of a test has no attempts of its own."""
    observed = connection.scalars(select(attempts.c.observation).where(attempts.c.setup_key == setup)).all()
    versions = (_Ran.model_validate_json(text).python for text in observed if text)
    return {".".join(version.split(".")[:2]) for version in versions if version}
