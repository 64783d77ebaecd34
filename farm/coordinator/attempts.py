"""An attempt once it is sent: a worker claims it, and what the worker observed is judged and stored."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cache, partial
from pathlib import Path

from sqlalchemy import Connection

from farm.coordinator.active_runs import ActiveRuns
from farm.judge.attempt_verdict import RULES_VERSION, judge_attempt
from farm.judge.untestable import lacks_memory
from farm.records.builds import Environment
from farm.records.files import File
from farm.records.observation import Ending, Observation
from farm.records.protocol import Claim, Work
from farm.records.runs import AttemptState, Run
from farm.records.secrets import Secrets
from farm.records.setup import Check, Setup
from farm.records.verdicts import Finding, Verdict
from farm.store import attempts, cells, queue, runs
from farm.store.attempts import Judged, StoredAttempt
from farm.store.files import Files
from farm.store.store import Store
from farm.store.tables import now

AWAITED = (AttemptState.RUNNING, AttemptState.LOST)
"""The states in which a worker's observation counts."""
_LOOK_AHEAD = 48
_MOST_UPCOMING = 3
_MOST_SIBLINGS = 16


class Attempts:
    def __init__(self, store: Store, active: ActiveRuns) -> None:
        self._store, self._active = store, active

    def grant(self, claims: Sequence[tuple[str, Claim]], lease: timedelta) -> list[Work | None]:
        """Takes claims with their workers' names. Grants an attempt once, to the worker it was sent to."""
        wanted = [(claim.attempt, worker) for worker, claim in claims]
        again = [claim.attempt for _, claim in claims if claim.again]
        # If a power cut undoes this, the attempt is only made once more.
        with self._store.write(durable=False) as connection:
            granted = queue.mark_running(connection, wanted, now() + lease, again=again)
            stored = attempts.load_attempts(connection, [attempt for attempt, _ in granted])
            setups = cells.load_setups(connection, {one.setup_key for one in stored.values()})
            outlook = _Outlook(self._active, connection)
            works = {(id, one.worker): outlook.work(one, setups[one.setup_key]) for id, one in stored.items()}
        # Loading a run may need a connection of its own, so it waits until the transaction has ended.
        for key, work in works.items():
            works[key] = work.replace(criteria=self._store.run(work.run).matrix.criteria)
        # Of two equal claims, the earlier is one that its worker has given up on.
        return [works.pop(one, None) for one in reversed(wanted)][::-1]

    def record(
        self,
        attempt: int,
        observation: Observation,
        *,
        worker: str | None,
        expected: Collection[AttemptState],
        to: AttemptState = AttemptState.DONE,
    ) -> bool:
        """False, and nothing changes, unless the attempt is with that worker and in an expected state."""
        with self._store.read() as connection:
            stored = attempts.load_attempts(connection, [attempt]).get(attempt)
            if stored is None or stored.state not in expected or stored.worker != worker:
                return False
            setup = cells.load_setup(connection, stored.setup_key)
        return bool(self.conclude([(stored, setup, observation)], expected=expected, to=to))

    def conclude(
        self,
        observed: Sequence[tuple[StoredAttempt, Setup, Observation]],
        *,
        expected: Collection[AttemptState],
        to: AttemptState = AttemptState.DONE,
    ) -> list[Judged]:
        """Like `record`, for attempts that the caller has loaded and checked. Gives what was stored."""
        if not observed:
            return []
        judged = [self._judged(*one) for one in observed]
        ended = self._store.change(attempts.end_attempts, judged, to=to, expected=expected)
        changed = {one.attempt.run for one in ended}
        self._active.results.update(one.attempt.run for one in ended)
        first_trouble = {
            one.attempt.run for one in ended if not one.finding.verdict.good
        } - self._active.eventful
        self._active.eventful |= first_trouble
        # A result that may change what should run next goes to the planner first, which wakes the dispatcher.
        if not changed or changed - first_trouble - self._active.searching:
            self._active.dispatcher_due.set()
        for run in changed:
            self._active.replan(run)
        return ended

    def _judged(self, stored: StoredAttempt, setup: Setup, observation: Observation) -> Judged:
        finding = judge(self._store.files, self._store.run(stored.run), setup, observation)
        if finding is None:
            return self._judged(stored, setup, Observation(fault="the attempt's log did not arrive"))
        return Judged(stored, observation, finding, _reusable(setup, observation, finding))


class WorkerLink:
    """The worker protocol as plain calls, for a worker in the coordinator's own process."""

    def __init__(self, store: Store, active: ActiveRuns, worker: str) -> None:
        self._attempts, self._files, self._worker = Attempts(store, active), store.files, worker

    def claim(self, attempt: int) -> Work | None:
        return self._attempts.grant([(self._worker, Claim(attempt=attempt))], lease=timedelta(0))[0]

    def fetch(self, attempt: int, sha256: str, to: Path) -> None:
        self._files.copy(sha256, to)

    def upload(self, attempt: int, path: Path) -> File:
        return self._files.add(path)

    def finish(self, attempt: int, observation: Observation) -> None:
        self._attempts.record(attempt, observation, worker=self._worker, expected=AWAITED)


def judge(files: Files, run: Run, setup: Setup, observation: Observation) -> Finding | None:
    """None if the log is gone."""
    log = files.text(observation.log, observation.log_middle)
    if log is None:
        return None
    # Every report, feed and notification is made from findings, so this keeps secrets out of them all.
    return Secrets.of(setup).record(judge_attempt(setup, run.matrix.criteria, observation, log))


def judge_again(store: Store, run: Run) -> None:
    """Applies today's rules to a run that older ones judged. Where the log was pruned, the finding stays."""
    with store.write() as connection:
        if not runs.adopt_rules(connection, run.id, RULES_VERSION):
            return
        for cell, tries in attempts.load_tries(connection, run.id).items():
            found = [
                (cell, stored.id, finding)
                for stored in attempts.load_attempts(connection, [one.attempt for one in tries]).values()
                if stored.observation
                for setup in [cells.load_setup(connection, stored.setup_key)]
                if (finding := judge(store.files, run, setup, stored.observation))
            ]
            attempts.save_findings(connection, found)


def _reusable(setup: Setup, observation: Observation, finding: Finding) -> bool:
    """What depends on the day is not: timings, timeouts, faults, what an index or the network brings."""
    daily = Check.SPEED in setup.checks or setup.network or observation.obstacle
    parts = (part.seen for part in observation.parts if part.seen)
    timed_out = any(one.ending is Ending.TIMEOUT for one in (observation, *parts))
    # Hosts of one kind may differ in their memory and their sandbox.
    too_large = lacks_memory(setup, observation)
    refused = observation.refused and not finding.verdict.good
    return not (daily or timed_out or too_large or refused) and finding.verdict is not Verdict.ERROR


class _Outlook:
    """The queue at one moment. Claims that come together mostly ask the same of it."""

    def __init__(self, active: ActiveRuns, connection: Connection) -> None:
        self._active, self._connection = active, connection
        self._head = cache(partial(queue.head_of, connection, runs=list(active.targets), limit=_LOOK_AHEAD))
        self._siblings = cache(partial(queue.count_siblings, connection, most=_MOST_SIBLINGS))

    def work(self, claimed: StoredAttempt, setup: Setup) -> Work:
        others = {
            one.environment: one.setup_key
            for one in self._head(setup.target.lane)
            if one.run == claimed.run and one.environment != claimed.environment
        }
        siblings = self._siblings(claimed.run, claimed.environment)
        # The next result of a search rules out much of the queue, and a build slows the attempts beside it.
        # A run of one row learns from its first two results, those of its ends, whether it will search.
        undecided = not siblings and self._active.results[claimed.run] < 2
        ahead = 0 if undecided or claimed.run in self._active.searching else _MOST_UPCOMING
        return Work(
            attempt=claimed.id,
            run=claimed.run,
            ordinal=claimed.ordinal,
            device=claimed.device or "",
            setup=setup,
            upcoming=self._upcoming(claimed.run, list(others.values())[:ahead]),
            siblings=siblings,
            others=tuple(others),
        )

    def _upcoming(self, run: int, keys: list[str]) -> tuple[Environment, ...]:
        setups = cells.load_setups(self._connection, keys)
        return (*(setups[key].environment for key in keys), *self._active.upcoming.get(run, ()))
