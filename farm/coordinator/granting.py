"""Answers claims with the work to do, and with hints of what will follow it."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from farm.records.builds import Environment
from farm.records.protocol import Claim, Work
from farm.records.runs import Queued
from farm.records.setup import Setup
from farm.store import attempts, cells, queue
from farm.store.attempts import StoredAttempt
from farm.store.tables import now

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator

_LOOK_AHEAD = 48
_MOST_UPCOMING = 3
_MOST_SIBLINGS = 16


def grant(coordinator: "Coordinator", claims: Sequence[tuple[str, Claim]]) -> list[Work | None]:
    """Takes claims with their workers' names. An attempt is granted once, to the worker it was sent to."""
    wanted = [(claim.attempt, worker) for worker, claim in claims]
    again = [claim.attempt for _, claim in claims if claim.again]
    # If a power cut undoes this, the attempt is only made once more.
    with coordinator.database.write(durable=False) as connection:
        granted = queue.mark_running(connection, wanted, now() + coordinator.fleet.lease, again=again)
        stored = attempts.load_attempts(connection, [attempt for attempt, _ in granted])
        setups = cells.load_setups(connection, {one.setup_key for one in stored.values()})
        outlook = _Outlook(coordinator, connection)
        works = {(id, one.worker): outlook.work(one, setups[one.setup_key]) for id, one in stored.items()}
    # Loading a run may need a connection of its own, so it waits until the transaction has ended.
    for key, work in works.items():
        works[key] = work.model_copy(update={"criteria": coordinator.run(work.run).matrix.criteria})
    # Of two equal claims, the earlier is one that its worker has given up on.
    return [works.pop(one, None) for one in reversed(wanted)][::-1]


class _Outlook:
    """The queue at one moment. Claims that come together mostly ask the same of it."""

    def __init__(self, coordinator: "Coordinator", connection: Connection) -> None:
        self._coordinator, self._connection = coordinator, connection
        self._head = cache(self._read_head)
        self._siblings = cache(self._count_siblings)

    def work(self, claimed: StoredAttempt, setup: Setup) -> Work:
        return Work(
            attempt=claimed.id,
            run=claimed.run,
            ordinal=claimed.ordinal,
            device=claimed.device or "",
            setup=setup,
            upcoming=self._upcoming(claimed, setup.target.lane),
            siblings=self._siblings(claimed.run, claimed.environment),
        )

    def _upcoming(self, claimed: StoredAttempt, lane: str) -> tuple[Environment, ...]:
        others = {
            one.environment: one.setup_key
            for one in self._head(lane)
            if one.run == claimed.run and one.environment != claimed.environment
        }
        keys = list(others.values())[:_MOST_UPCOMING]
        setups = cells.load_setups(self._connection, keys)
        return (*(setups[key].environment for key in keys), *self._coordinator.planner.upcoming(claimed.run))

    def _read_head(self, lane: str) -> list[Queued]:
        return queue.head_of(self._connection, lane, list(self._coordinator.driven), _LOOK_AHEAD)

    def _count_siblings(self, run: int, environment: str) -> int:
        return queue.count_siblings(self._connection, run, environment, _MOST_SIBLINGS)
