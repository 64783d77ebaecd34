"""Advances runs: reads what is known, lets the plan decide, and stores what it asks for."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from sqlalchemy import Connection

from farm.coordinator.active_runs import ActiveRuns
from farm.coordinator.background import Background
from farm.coordinator.evidence import read_evidence
from farm.coordinator.reuse import find_reusable
from farm.plan.cell_queries import Decision
from farm.plan.goals import plan
from farm.plan.requests import CellRequest
from farm.plan.retries import NO_TRIES, Tally
from farm.records.runs import BisectGoal, Role, Run, RunState, suite_key
from farm.records.setup import Setup
from farm.records.verdicts import Verdict
from farm.store import attempts, cells, queue, runs
from farm.store.cells import StoredCell, StoredChange
from farm.store.database import batches
from farm.store.queue import Needed
from farm.store.store import Store
from farm.store.tables import now
from farm.store.whole_runs import room_for

_REST_RATIO = 30
"""While workers have a queue to get on with, planning takes one part in this many of the time."""
_SHORTEST_REST, _LONGEST_REST = 2, 120
_FEW_CELLS = 200
"""A run with no more than its share of these can be planned after every result."""
_PAUSE = 0.02
"""Or each result would cost a query, only to learn that its run can wait."""


class Planner:
    """Planning reads a whole run, so a large run is planned less often rather than after every result."""

    def __init__(
        self,
        store: Store,
        active: ActiveRuns,
        background: Background,
        lets_end: Callable[[Connection, Run], bool],
    ) -> None:
        self._store, self._active, self._background, self._lets_end = store, active, background, lets_end
        self._one_at_a_time = threading.Lock()
        self._rest_until: dict[int, float] = {}
        self._small: set[int] = set()

    def step(self) -> None:
        resting = False
        for run in self._active.unplanned.copy():
            with self._background.guarded():
                if run not in self._active:
                    self._forget(run)
                elif not self._can_wait(run):
                    self.advance(run)
                else:
                    resting = True
        if resting and not self._active.searching:
            time.sleep(_PAUSE)

    def advance(self, run: int) -> RunState:
        """Plans a run now, until nothing more can be learnt without running something. Safe at any time."""
        active = self._active
        with room_for(self._store.run(run).matrix), self._one_at_a_time:
            active.unplanned.pop(run, None)
            began, again = time.thread_time(), True
            try:
                while again:
                    state, again = self._plan_once(self._store.run(run))
                    active.dispatcher_due.set()
            except BaseException:
                self._forget(run)
                active.unplanned[run] = None
                raise
            if state.ended:
                self._forget(run)
                active.release(run)
            else:
                # Each run has an equal share, so that a large one keeps no small one waiting.
                rest = _REST_RATIO * len(active.targets) * (time.thread_time() - began)
                self._rest_until[run] = time.monotonic() + min(max(rest, _SHORTEST_REST), _LONGEST_REST)
        return state

    def _plan_once(self, run: Run) -> tuple[RunState, bool]:
        """The new state, and whether to plan again at once. An ended run is judged, but starts nothing."""
        # Leaving `room_for` gives back the database driver's copy of the run.
        with room_for(run.matrix), self._store.read() as connection:
            stored, tallies, known = read_evidence(connection, run.id)
            header = runs.load_header(connection, run.id)
        decision = plan(
            run.goal, run.matrix, known, ((header.finished or now()) - header.created).total_seconds()
        )
        # While attempts are open, a plan that a power cut undoes is only made once more.
        with self._store.write(durable=not any(one.open for one in tallies.values())) as connection:
            state = runs.hold_run(connection, run.id)
            if decision.grown:
                # Only its rows, as a commit may have been built meanwhile.
                latest = runs.load_run(connection, run.id).matrix
                runs.save_matrix(connection, run.id, latest.replace(rows=decision.grown.rows))
                return state, True
            wanted = _save(connection, run, decision, stored, tallies)
            if state.ended:
                return state, False
            wanted = {key: wanted[key] for key in decision.order.keys} | wanted
            needed = [
                Needed(cell.id, cell.setup_key, ordinal, counted.faulted_on.get(ordinal))
                for key, cell in wanted.items()
                if cell.setup_key and not decision.requests[key].suite
                for counted in [tallies.get(key, NO_TRIES)]
                for ordinal in counted.missing(cell.wanted)
            ]
            reused = find_reusable(connection, self._store.files, run, needed)
            attempts.add_links(connection, [(one.cell, *found) for one, found in reused.items()])
            queue.enqueue(connection, run, [one for one in needed if one not in reused])
            waiting = {one.setup_key for one in needed if one not in reused}
            waiting |= {stored[key].setup_key or "" for key, counted in tallies.items() if counted.open}
            self._offer_named_hosts(connection, run, [*stored.values(), *wanted.values()], waiting)
            queue.cancel_attempts(connection, [one.attempt for t in tallies.values() for one in t.needless])
            busy = needed or any(counted.open for counted in tallies.values())
            busy = busy or _awaits_a_build(run, decision)
            done = not busy and self._lets_end(connection, run)
            begun = state is RunState.RUNNING or any(counted.counted for counted in tallies.values())
            next_state = RunState.DONE if done else RunState.RUNNING if begun else state
            if next_state is not state:
                runs.move_run(connection, run.id, next_state, expected=[state])
        in_order = [cell.id for cell in wanted.values()]
        del stored, tallies, known, wanted  # Steering a large run reads its whole queue.
        self._steer(run.id, decision, in_order)
        return next_state, bool(reused)

    def _steer(self, run: int, decision: Decision, cells_in_order: list[int]) -> None:
        active = self._active
        active.upcoming[run] = decision.upcoming
        active.confirm(run, sum(map(len, decision.steps.values())) - len(decision.awaited))
        small = len(cells_in_order) * len(active.targets) <= _FEW_CELLS
        (self._small.add if small else self._small.discard)(run)
        (active.searching.add if small and decision.order.searching else active.searching.discard)(run)
        if decision.order.searching:
            active.eventful.add(run)
            # Apart from the plan's transaction, so that each takes its locks in the order of their ids.
            with self._store.write(durable=False) as connection:
                queue.reorder(connection, run, cells_in_order)

    def _offer_named_hosts(
        self, connection: Connection, run: Run, known: Iterable[StoredCell], waiting: set[str]
    ) -> None:
        """A rerun on one host waits in a lane that the run's matrix does not name."""
        keys = waiting & {cell.setup_key for cell in known if cell.role is not Role.MATRIX}
        named = [one.target for one in cells.load_setups(connection, keys).values() if one.target.host]
        if named and run.id in self._active:
            self._active.add(run.id, named)

    def _can_wait(self, run: int) -> bool:
        if run in self._small and run in self._active.eventful:
            return False
        return time.monotonic() < self._rest_until.get(run, 0) and self._store.query(queue.has_queued, run)

    def _forget(self, run: int) -> None:
        for by_run in (self._active.unplanned, self._active.upcoming, self._rest_until):
            by_run.pop(run, None)
        for some in (self._small, self._active.eventful, self._active.searching):
            some.discard(run)


def _awaits_a_build(run: Run, decision: Decision) -> bool:
    if not (isinstance(run.goal, BisectGoal) and run.goal.commits):
        return False
    return any(
        one.point and run.matrix.columns[one.point[1]].awaits_build for one in decision.requests.values()
    )


def _save(
    connection: Connection,
    run: Run,
    decision: Decision,
    stored: Mapping[str, StoredCell],
    tallies: Mapping[str, Tally],
) -> dict[str, StoredCell]:
    """The cells that the plan wants, as they are now stored."""
    wanted: dict[str, StoredCell] = {}
    for batch in batches(list(decision.requests.items())):
        setups = {key: (setup.digest(), setup) for key, request in batch if (setup := request.setup)}
        cells.add_setups(connection, list(setups.values()))
        for key, request in batch:
            counted = tallies.get(suite_key(request.suite) if request.suite else key, NO_TRIES)
            cell = _cell(run, key, request, old := stored.get(key), setups.get(key), counted)
            wanted[key] = old if old and old == cell else cell
    cells.update_cells(
        connection, [cell for key, cell in wanted.items() if stored.get(key, cell) is not cell]
    )
    new = [cell for key, cell in wanted.items() if key not in stored]
    for key, id in cells.add_cells(connection, run.id, new).items():
        wanted[key] = replace(wanted[key], id=id)
    ids = {
        cell.point: cell.id for cell in wanted.values() if cell.point and decision.steps.get(cell.point[0])
    }
    changes = [
        StoredChange(ids[row, step.before], ids[row, step.after], step.type, (row, step) in decision.awaited)
        for row, steps in decision.steps.items()
        for step in steps
    ]
    cells.replace_changes(connection, run.id, changes)
    runs.save_summary(connection, run.id, decision.summary)
    return wanted


def _cell(
    run: Run,
    key: str,
    request: CellRequest,
    old: StoredCell | None,
    new: tuple[str, Setup] | None,
    counted: Tally,
) -> StoredCell:
    ended = counted.counted.values()
    # A repeat that tested nothing, because a download failed for instance, confirms nothing.
    ran = [one for one, finding in ended if finding.verdict.tested] or [
        one for one, finding in ended if finding.verdict is not Verdict.ERROR
    ]
    if request.point:
        version = run.matrix.columns[request.point[1]].label
    else:
        build = new[1].environment.openvino if new else None
        version = old.version if old else build.version if build else ""
    return StoredCell(
        id=old.id if old else 0,
        key=key,
        role=request.role,
        point=request.point,
        version=version,
        setup_key=request.suite or (new[0] if new else old.setup_key if old else None),
        wanted=request.attempts,
        finding=request.finding,
        attempts=len(ran),
        reused=bool(ran) and all(one.reused for one in ran),
        host=ran[0].worker if ran else None,
    )
