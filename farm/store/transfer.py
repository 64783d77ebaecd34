"""Reads a whole run for an export, and stores one that was imported."""

from collections.abc import Mapping
from typing import Any, TypeVar
from uuid import UUID

from sqlalchemy import Connection, insert, select, update

from farm.records.base import Record
from farm.records.runs import Import
from farm.records.transfer import ExportedAttempt, ExportedCell, ExportedRun
from farm.store import attempts, cells, runs, tables
from farm.store.cells import StoredCell, StoredChange

R = TypeVar("R", bound=Record)

_CELL_NUMBERS = ("cell", "failed_prepare")


def load_whole(connection: Connection, run: int) -> ExportedRun:
    """With the job's secrets. The run must have ended."""
    header, frozen = runs.load_header(connection, run), runs.load_run(connection, run)
    stored, tries = cells.load_cells(connection, run), attempts.load_tries(connection, run)
    setups = cells.load_setups(connection, {cell.setup_key for cell in stored if cell.setup_key})
    ended = attempts.load_attempts(connection, [one.attempt for own in tries.values() for one in own])
    hosts = attempts.load_hosts(connection, ended.values())

    def exported(cell: StoredCell) -> ExportedCell:
        return ExportedCell(
            id=cell.id,
            role=cell.role,
            point=cell.point,
            version=cell.version,
            setup=setups.get(cell.setup_key or ""),
            finding=cell.finding,
            counted=cell.attempts,
            reused=cell.reused,
            host=cell.host,
            attempts=tuple(
                ExportedAttempt(
                    ordinal=one.ordinal,
                    state=one.state,
                    host=hosts.get(ended[one.attempt].host_key or ""),
                    started=ended[one.attempt].started,
                    finding=one.finding,
                    observation=ended[one.attempt].observation,
                )
                for one in tries.get(cell.id, ())
                if not one.state.open
            ),
        )

    changes = cells.load_changes(connection, run)
    return ExportedRun(
        uuid=header.uuid,
        state=header.state,
        created=header.created,
        finished=header.finished,
        job=runs.load_job(connection, run),
        matrix=frozen.matrix,
        goal=frozen.goal,
        summary=runs.load_summary(connection, run),
        cells=tuple(map(exported, stored)),
        changes=tuple(sorted((one.before_cell, one.after_cell, one.type) for one in changes)),
        withheld=frozen.imported.withheld if frozen.imported else (),
    )


def run_with(connection: Connection, uuid: UUID) -> int | None:
    return connection.execute(select(tables.runs.c.id).where(tables.runs.c.uuid == str(uuid))).scalar()


def add_imported(connection: Connection, whole: ExportedRun) -> int:
    """Its attempts are never reusable, and its setups get keys that no run of this farm asks for."""
    run = runs.add_run(connection, whole.job, whole.matrix, whole.goal, fresh=False, rules=0)
    setups = {cell.id: (f"imported-{cell.setup.digest()}", cell.setup) for cell in whole.cells if cell.setup}
    cells.add_setups(connection, list(dict(setups.values()).items()))
    keys = {id: key for id, (key, _) in setups.items()}
    added = cells.add_cells(connection, run, [_stored(cell, keys, {}) for cell in whole.cells])
    ids = {cell.id: added[str(cell.id)] for cell in whole.cells}
    cells.update_cells(connection, [_stored(cell, keys, ids) for cell in whole.cells])
    for cell in whole.cells:
        for attempt in cell.attempts:
            id = _add_attempt(connection, run, ids[cell.id], keys[cell.id], attempt)
            attempts.add_links(connection, [(ids[cell.id], id, attempt.finding)])
    changes = {StoredChange(ids[before], ids[after], type) for before, after, type in whole.changes}
    cells.replace_changes(connection, run, changes)
    runs.save_summary(connection, run, _renumbered(whole.summary, ids))
    values = {
        "uuid": str(whole.uuid),
        "imported": Import(withheld=whole.withheld).model_dump_json(),
        "state": whole.state,
        "created": whole.created,
        "finished": whole.finished,
    }
    connection.execute(update(tables.runs).where(tables.runs.c.id == run).values(values))
    return run


def _stored(cell: ExportedCell, setup_keys: Mapping[int, str], ids: Mapping[int, int]) -> StoredCell:
    return StoredCell(
        id=ids.get(cell.id, 0),
        key=str(cell.id),
        role=cell.role,
        point=cell.point,
        version=cell.version,
        setup_key=setup_keys.get(cell.id),
        wanted=cell.counted,
        finding=_renumbered(cell.finding, ids),
        attempts=cell.counted,
        reused=cell.reused,
        host=cell.host,
    )


def _add_attempt(connection: Connection, run: int, cell: int, setup_key: str, one: ExportedAttempt) -> int:
    statement = insert(tables.attempts).values(
        run_id=run,
        cell_id=cell,
        setup_key=setup_key,
        ordinal=one.ordinal,
        state=one.state,
        lane="",
        environment="",
        rank=0,
        turn=0,
        host_key=attempts.add_hosts(connection, [one.host])[0] if one.host else None,
        started=one.started,
        reusable=False,
        observation=one.observation and one.observation.model_dump_json(),
    )
    return int(connection.execute(statement.returning(tables.attempts.c.id)).scalar_one())


def _renumbered(record: R, ids: Mapping[int, int]) -> R:
    """With this farm's ids for the cells that it names. A reason holds its numbers as text."""

    def walk(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: walk(one, key) for key, one in value.items()}
        if isinstance(value, list):
            return [walk(one, name) for one in value]
        if name in _CELL_NUMBERS and str(value).isdecimal():
            return type(value)(ids.get(int(value), 0))
        return value

    return record.model_validate(walk(record.model_dump(mode="json", exclude_defaults=True), ""))
