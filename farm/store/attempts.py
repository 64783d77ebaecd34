"""Attempts, what they observed, and the cells that they count for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from sys import intern
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, select, true

from farm.records.hosts import Host
from farm.records.observation import Observation
from farm.records.runs import AttemptState, Try
from farm.records.verdicts import Finding, Verdict
from farm.store.cells import parse_finding
from farm.store.database import batches, insert_missing, storable, update_rows
from farm.store.tables import attempts, cells, hosts, links, now

_CELLS_AT_ONCE = 5000

# These run for every result, and building a statement costs more than running it.
_a = attempts.c
_CHOSEN = _a.id.in_(bindparam("ids", expanding=True))
_LOAD = select(
    _a.id, _a.run_id, _a.cell_id, _a.setup_key, _a.environment, _a.ordinal, _a.state, _a.worker, _a.device,
    _a.host_key, _a.started, _a.observation,
).where(_CHOSEN)  # fmt: skip
_HOLD = select(_a.id, _a.state, _a.worker).where(_CHOSEN).order_by(_a.id).with_for_update(key_share=True)
_LINK = (links.c.cell_id == bindparam("cell"), links.c.attempt_id == bindparam("attempt"))


class StoredAttempt(NamedTuple):
    id: int
    run: int
    cell: int
    setup_key: str
    environment: str
    ordinal: int
    state: AttemptState
    worker: str | None
    device: str | None
    host_key: str | None
    started: datetime | None
    observation: Observation | None


@dataclass(frozen=True, slots=True)
class Judged:
    attempt: StoredAttempt
    observation: Observation
    finding: Finding
    reusable: bool


def hold_attempts(
    connection: Connection, ids: Iterable[int], expected: Collection[AttemptState]
) -> dict[int, str | None]:
    """The workers of those that are in an expected state, in which they stay until the transaction ends.

    Every move begins here, and takes its locks in one order, so that two batches cannot deadlock.
    """
    return {
        id: worker
        for batch in batches(sorted(storable(list(ids))))
        for id, state, worker in connection.execute(_HOLD, {"ids": batch}).all()
        if state in expected
    }


def change_attempts(connection: Connection, changes: Mapping[int, Mapping[str, Any]]) -> None:
    """Takes new values of the same columns for each attempt, which the caller holds."""
    update_rows(connection, attempts, [{"id": id, **values} for id, values in changes.items()])


def load_attempts(connection: Connection, ids: Sequence[int]) -> dict[int, StoredAttempt]:
    found = {}
    for batch in batches(storable(ids)):
        for row in connection.execute(_LOAD, {"ids": batch}).all():
            stored = StoredAttempt._make(row)
            seen = Observation.model_validate_json(row.observation) if stored.observation else None
            found[stored.id] = stored._replace(state=AttemptState(stored.state), observation=seen)
    return found


def load_tries(connection: Connection, run: int, only: Sequence[int] | None = None) -> dict[int, list[Try]]:
    """By cell: in the order in which they ended, open ones last. Cancelled ones are left out."""
    return _tries(connection, run, true() if only is None else cells.c.id.in_(storable(only)))


def tries_in_parts(connection: Connection, run: int, ids: Sequence[int]) -> Iterator[dict[int, list[Try]]]:
    """Takes the ids of a run's cells, in order. The tries of a large run do not fit in memory at once."""
    for some in batches(ids, _CELLS_AT_ONCE):
        yield _tries(connection, run, cells.c.id.between(some[0], some[-1]))


def _tries(connection: Connection, run: int, which: ColumnElement[bool]) -> dict[int, list[Try]]:
    a = attempts.c
    query = (
        select(links.c.cell_id, a.id, a.ordinal, a.state, links.c.finding, a.worker, a.run_id)
        .select_from(cells.join(links).join(attempts, a.id == links.c.attempt_id))
        .where(cells.c.run_id == run, a.state != AttemptState.CANCELLED, which)
        .order_by(a.finished.asc().nulls_last(), a.id)
    )
    tries = defaultdict(list)
    for cell, attempt, ordinal, state, finding, worker, owner in connection.execute(query).all():
        means, name = finding and parse_finding(finding), worker and intern(worker)
        tries[cell].append(Try(attempt, ordinal, AttemptState(state), means, name, reused=owner != run))
    return tries


def reusable_attempts(connection: Connection, setup_keys: Sequence[str], run: int) -> dict[str, list[int]]:
    """Those of other runs, by setup, newest first."""
    found = defaultdict(list)
    for batch in batches(setup_keys):
        query = select(attempts.c.setup_key, attempts.c.id).where(
            attempts.c.setup_key.in_(batch), attempts.c.reusable, attempts.c.run_id != run
        )
        for key, attempt in connection.execute(query.order_by(attempts.c.id.desc())):
            found[key].append(attempt)
    return found


def add_links(connection: Connection, new: Sequence[tuple[int, int, Finding | None]]) -> None:
    """Takes a cell, an attempt, and what the attempt means to that cell if it has ended."""
    for batch in batches(new):
        rows = [
            {"cell_id": cell, "attempt_id": attempt, "finding": finding and _text(finding)}
            for cell, attempt, finding in batch
        ]
        insert_missing(connection, links, rows)


def load_finding(connection: Connection, cell: int, attempt: int) -> Finding | None:
    text = connection.scalar(select(links.c.finding).where(*_LINK), {"cell": cell, "attempt": attempt})
    return parse_finding(text) if text else None


def save_findings(connection: Connection, found: Sequence[tuple[int, int, Finding]]) -> None:
    """Takes a cell, an attempt, and what the attempt means to that cell."""
    rows = [{"cell_id": cell, "attempt_id": id, "finding": _text(finding)} for cell, id, finding in found]
    update_rows(connection, links, rows)


def end_attempts(
    connection: Connection, judged: Sequence[Judged], *, to: AttemptState, expected: Collection[AttemptState]
) -> list[Judged]:
    """Those that count: the first for each attempt that is in an expected state, and with the same worker."""
    held = hold_attempts(connection, (one.attempt.id for one in judged), expected)
    ended = [one for one in judged if held.pop(one.attempt.id, False) == one.attempt.worker]
    over = {"state": to, "finished": now(), "lease_until": None}
    changes = {
        one.attempt.id: over | {"reusable": one.reusable, "observation": one.observation.model_dump_json()}
        for one in ended
    }
    change_attempts(connection, changes)
    save_findings(connection, [(one.attempt.cell, one.attempt.id, one.finding) for one in ended])
    return ended


def forget_faults(connection: Connection, run: int) -> None:
    """Gives each cell that lab faults have stopped its full number of tries again."""
    for cell, tries in load_tries(connection, run).items():
        ended = [(one, one.finding.verdict is Verdict.ERROR) for one in tries if one.finding]
        mended = {one.ordinal for one, faulted in ended if not faulted}
        if faults := [one.attempt for one, faulted in ended if faulted and one.ordinal not in mended]:
            connection.execute(delete(links).where(links.c.cell_id == cell, links.c.attempt_id.in_(faults)))


def add_hosts(connection: Connection, new: Sequence[Host]) -> list[str]:
    """Returns their keys."""
    rows = [{"key": host.digest(), "host": host.model_dump_json()} for host in new]
    insert_missing(connection, hosts, rows)
    return [row["key"] for row in rows]


def load_hosts(connection: Connection, used: Iterable[StoredAttempt]) -> dict[str, Host]:
    """Those of the attempts, by their keys."""
    return {
        key: Host.model_validate_json(text)
        for batch in batches(sorted({one.host_key for one in used if one.host_key}))
        for key, text in connection.execute(select(hosts.c.key, hosts.c.host).where(hosts.c.key.in_(batch)))
    }


def _text(finding: Finding) -> str:
    return finding.model_dump_json(exclude_defaults=True)
