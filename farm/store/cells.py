"""Cells, their setups, and the changes between them."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from sys import intern
from typing import Any

from cachetools import LRUCache
from sqlalchemy import Connection, Select, bindparam, delete, insert, select

from farm.records.runs import Role
from farm.records.setup import Setup
from farm.records.verdicts import ChangeType, Finding
from farm.store.database import batches, insert_missing, insert_numbered, storable, update_rows
from farm.store.tables import cells, changes, setups

_SETUPS = select(setups.c.key, setups.c.setup).where(setups.c.key.in_(bindparam("keys", expanding=True)))
_parsed_setups = LRUCache[str, Setup](1000)
"""A setup is read for its claim, for its result and for each look ahead. Its key names its content."""
_parsed_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class StoredCell:
    id: int
    """0 until it is stored."""
    key: str
    role: Role
    point: tuple[int, int] | None
    version: str
    setup_key: str | None
    wanted: int
    finding: Finding
    attempts: int
    reused: bool
    host: str | None


@dataclass(frozen=True, slots=True)
class StoredChange:
    before_cell: int
    after_cell: int
    type: ChangeType
    awaited: bool = False
    """Its repeats or reruns have yet to end."""


@lru_cache(maxsize=4096)
def parse_finding(text: str) -> Finding:
    """Most cells of a large run have one of a few findings."""
    return Finding.model_validate_json(text)


def load_cells(connection: Connection, run: int, only: Sequence[int] | None = None) -> list[StoredCell]:
    c = cells.c
    query = select(
        c.id, c.key, c.role, c.row_index, c.column_index, c.version, c.setup_key, c.wanted, c.finding,
        c.attempts, c.reused, c.host,
    ).where(c.run_id == run).order_by(c.id)  # fmt: skip
    found = connection.execute(query if only is None else query.where(c.id.in_(storable(only))))
    return [
        StoredCell(
            id, intern(key), Role(role), None if row is None else (row, column), intern(version),
            setup_key, wanted, parse_finding(finding), attempts, reused, host and intern(host),
        )
        for id, key, role, row, column, version, setup_key, wanted, finding, attempts, reused, host in found
    ]  # fmt: skip


def cells_with_attempts(connection: Connection, run: int, given: Sequence[StoredCell]) -> dict[int, int]:
    """For each cell, the one whose attempts it shows: itself, or for a test the cell of its suite."""
    own = load_setups(connection, {cell.setup_key for cell in given if cell.setup_key})
    query = select(cells.c.setup_key, cells.c.id).where(cells.c.run_id == run, cells.c.role == Role.SUITE)
    found = connection.execute(query) if any(one.traits.has_tests for one in own.values()) else ()
    suites = {row.setup_key: row.id for row in found}
    return {cell.id: suites.get(cell.setup_key, cell.id) for cell in given}


def add_cells(connection: Connection, run: int, new: Sequence[StoredCell]) -> dict[str, int]:
    """Their ids, by key."""
    ids: dict[str, int] = {}
    for batch in batches(new):
        rows = [{"run_id": run, **_fixed(cell), **_changeable(cell)} for cell in batch]
        ids |= {row.key: row.id for row in insert_numbered(connection, cells, rows, "key")}
    return ids


def update_cells(connection: Connection, changed: Sequence[StoredCell]) -> None:
    for batch in batches(changed):
        update_rows(connection, cells, [{"id": cell.id, **_changeable(cell)} for cell in batch])


def add_setups(connection: Connection, new: Sequence[tuple[str, Setup]]) -> None:
    for batch in batches(new):
        insert_missing(connection, setups, [_setup_row(key, setup) for key, setup in batch])


def _setup_row(key: str, setup: Setup) -> dict[str, str]:
    lane, environment = setup.target.lane, setup.environment.digest()
    return {"key": key, "lane": lane, "environment": environment, "setup": setup.model_dump_json()}


def load_setups(connection: Connection, keys: Collection[str]) -> dict[str, Setup]:
    with _parsed_lock:
        found = {key: _parsed_setups[key] for key in keys if key in _parsed_setups}
    for batch in batches([key for key in keys if key not in found]):
        rows = connection.execute(_SETUPS, {"keys": batch})
        found |= (parsed := {key: Setup.model_validate_json(text) for key, text in rows})
        with _parsed_lock:
            _parsed_setups.update(parsed)
    return found


def load_setup(connection: Connection, key: str) -> Setup:
    return load_setups(connection, [key])[key]


def load_changes(connection: Connection, run: int) -> set[StoredChange]:
    c = changes.c
    found = connection.execute(select(c.before_cell, c.after_cell, c.type, c.awaited).where(c.run_id == run))
    return {StoredChange(before, after, ChangeType(type), awaited) for before, after, type, awaited in found}


def settled_changes(connection: Connection, run: int, attempts: int) -> list[StoredChange]:
    """Those that await nothing, and whose sides ran this often. Of rows that have the same, the first."""
    firsts: dict[object, StoredChange] = {}
    for before, after, type, *rest in connection.execute(_settled(), {"run": run, "attempts": attempts}):
        firsts.setdefault((type, *rest), StoredChange(before, after, ChangeType(type)))
    return list(firsts.values())


@cache
def _settled() -> Select[*tuple[Any, ...]]:
    """Building it takes ten times as long as running it."""
    c, old, new = changes.c, cells.alias("earlier").c, cells.alias("later").c
    story = (c.type, old.column_index, new.column_index, old.signature, new.signature)
    return (
        select(c.before_cell, c.after_cell, *story)
        .where(c.run_id == bindparam("run"), ~c.awaited, old.id == c.before_cell, new.id == c.after_cell)
        .where(old.attempts >= bindparam("attempts"), new.attempts >= bindparam("attempts"))
        .order_by(new.column_index, new.row_index)
    )


def replace_changes(connection: Connection, run: int, new: Collection[StoredChange]) -> None:
    if set(new) == load_changes(connection, run):
        return
    connection.execute(delete(changes).where(changes.c.run_id == run))
    if rows := [{"run_id": run, **asdict(one)} for one in new]:
        connection.execute(insert(changes), rows)


def _fixed(cell: StoredCell) -> dict[str, Any]:
    row, column = cell.point or (None, None)
    return {
        "key": cell.key,
        "role": cell.role,
        "row_index": row,
        "column_index": column,
        "version": cell.version,
    }


def _changeable(cell: StoredCell) -> dict[str, Any]:
    return {
        "setup_key": cell.setup_key,
        "wanted": cell.wanted,
        "verdict": cell.finding.verdict,
        "signature": cell.finding.signature,
        "message": cell.finding.message,
        "finding": cell.finding.model_dump_json(exclude_defaults=True),
        "attempts": cell.attempts,
        "reused": cell.reused,
        "host": cell.host,
    }
