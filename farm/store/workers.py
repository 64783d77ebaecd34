"""The workers that have joined, what keeps work from them, and what they have to do."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select, text, update

from farm.records.access import TokenRole
from farm.records.hosts import Host, Target
from farm.records.lab import Hold, PastAttempt, RunningCell, State, Waiting
from farm.store.cells import load_setup, parse_finding
from farm.store.database import insert_missing
from farm.store.tables import (
    DELETED,
    QUEUED,
    UNDER_WAY,
    attempts,
    cells,
    holds,
    links,
    now,
    runs,
    tokens,
    workers,
)

_HOLDS = select(holds.c.closure)


def save_worker(connection: Connection, host: Host, session: str) -> None:
    connection.execute(delete(workers).where(workers.c.name == host.name))
    row = {"name": host.name, "session": session, "seen": now(), "host": host.model_dump_json()}
    connection.execute(insert(workers).values(row))


def mark_seen(connection: Connection, names: list[str]) -> None:
    connection.execute(update(workers).where(workers.c.name.in_(names)).values(seen=now()))


def load_workers(connection: Connection) -> list[tuple[Host, str, datetime]]:
    """Each with its session, and when it was last seen."""
    rows = connection.execute(select(workers))
    return [(Host.model_validate_json(row.host), row.session, row.seen) for row in rows]


def admitted_workers(connection: Connection) -> frozenset[str]:
    """The names that have a valid token."""
    query = select(tokens.c.name).where(tokens.c.role == TokenRole.WORKER, tokens.c.revoked.is_(None))
    return frozenset(connection.scalars(query))


def load_holds(connection: Connection) -> list[Hold]:
    return [Hold.model_validate_json(one) for one in connection.scalars(_HOLDS)]


def add_hold(connection: Connection, hold: Hold) -> None:
    """It replaces a hold of its kind only if it has a reason, so that none is wiped."""
    if hold.reason:
        lift_hold(connection, hold.worker, hold.device, hold.state)
    key = {"worker": hold.worker, "device": hold.device, "state": hold.state}
    insert_missing(connection, holds, [{**key, "closure": hold.model_dump_json()}])


def lift_hold(connection: Connection, worker: str, device: str, state: State | None = None) -> None:
    statement = delete(holds).where(holds.c.worker == worker, holds.c.device == device)
    connection.execute(statement if state is None else statement.where(holds.c.state == state))


def running_cells(connection: Connection) -> dict[tuple[str, str], list[RunningCell]]:
    """By worker and device."""
    a = attempts.c
    busy = select(a.id, a.run_id, a.cell_id, a.worker, a.device).where(text(UNDER_WAY)).subquery()
    query = (
        select(busy, runs.c.name, cells.c.version)
        .join(runs, runs.c.id == busy.c.run_id)
        .join(cells, cells.c.id == busy.c.cell_id)
    )
    found = defaultdict(list)
    # Sorted here: asked for this order, SQLite would read every attempt that was ever made.
    for row in sorted(connection.execute(query), key=lambda row: row.id):
        cell = RunningCell(
            run=row.run_id, job=row.name, cell=row.cell_id, version=row.version, attempt=row.id
        )
        found[row.worker, row.device].append(cell)
    return found


def past_attempts(connection: Connection, worker: str, most: int) -> list[PastAttempt]:
    """Newest first. An imported run's worker is a stranger's, whatever its name."""
    a = attempts.c
    ended = select(a.id, a.run_id, a.cell_id, a.device, a.finished).where(a.finished.is_not(None))
    last = ended.where(a.worker == worker).order_by(a.finished.desc()).limit(most).subquery()
    query = (
        select(last, runs.c.name, cells.c.version, links.c.finding)
        .join(runs, runs.c.id == last.c.run_id)
        .join(cells, cells.c.id == last.c.cell_id)
        .join(links, (links.c.cell_id == last.c.cell_id) & (links.c.attempt_id == last.c.id))
        .where(runs.c.state != DELETED, runs.c.imported.is_(None), links.c.finding.is_not(None))
        .order_by(last.c.finished.desc(), last.c.id.desc())
    )
    return [
        PastAttempt(
            run=row.run_id,
            job=row.name,
            cell=row.cell_id,
            version=row.version,
            device=row.device or "",
            finished=row.finished,
            finding=parse_finding(row.finding),
        )
        for row in connection.execute(query)
    ]


def backlog(connection: Connection, why_waiting: Callable[[Target], str]) -> list[Waiting]:
    """Queued attempts by run and target, the highest priority first."""
    a = attempts.c
    counted = select(a.run_id, func.count().label("attempts"), func.min(a.setup_key).label("setup_key"))
    # The lane comes first, which keeps the database on the queue's index.
    queued = counted.where(text(QUEUED)).group_by(a.lane, a.run_id).subquery()
    query = select(queued, runs.c.name, runs.c.priority).join(runs, runs.c.id == queued.c.run_id)
    return [
        Waiting(
            run=row.run_id,
            job=row.name,
            priority=row.priority,
            device=target.device,
            driver=target.driver.name if target.driver else None,
            attempts=row.attempts,
            reason=why_waiting(target),
        )
        for row in connection.execute(query.order_by(runs.c.priority.desc(), runs.c.id)).all()
        for target in [load_setup(connection, row.setup_key).target]
    ]
