"""Stores observations as they came, each with what it means under today's rules."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from farm.judge.attempt_verdict import RULES_VERSION, judge_attempt
from farm.judge.untestable import lacks_memory
from farm.records.observation import Ending, Observation
from farm.records.runs import AttemptState, Run
from farm.records.secrets import Secrets
from farm.records.setup import Check, Setup
from farm.records.verdicts import Finding, Verdict
from farm.store import attempts, cells, runs
from farm.store.attempts import Judged, StoredAttempt
from farm.store.files import Files

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator

AWAITED = (AttemptState.RUNNING, AttemptState.LOST)
"""The states in which a worker's observation counts."""


def record(
    coordinator: "Coordinator",
    attempt: int,
    observation: Observation,
    *,
    worker: str | None,
    expected: Collection[AttemptState],
    to: AttemptState = AttemptState.DONE,
) -> bool:
    """False, and nothing changes, unless the attempt is with that worker and in an expected state."""
    with coordinator.database.read() as connection:
        stored = attempts.load_attempts(connection, [attempt]).get(attempt)
        if stored is None or stored.state not in expected or stored.worker != worker:
            return False
        setup = cells.load_setup(connection, stored.setup_key)
    return bool(conclude(coordinator, [(stored, setup, observation)], expected=expected, to=to))


def conclude(
    coordinator: "Coordinator",
    observed: Sequence[tuple[StoredAttempt, Setup, Observation]],
    *,
    expected: Collection[AttemptState],
    to: AttemptState = AttemptState.DONE,
) -> list[Judged]:
    """As `record`, for a caller that has loaded attempts and seen whose they are. Gives what was stored."""
    if not observed:
        return []
    judged = [_judged(coordinator, *one) for one in observed]
    with coordinator.database.write() as connection:
        ended = attempts.end_attempts(connection, judged, to=to, expected=expected)
    coordinator.dispatcher.wake()
    for run in {one.attempt.run for one in ended}:
        coordinator.planner.wake(run)
    return ended


def judge(files: Files, run: Run, setup: Setup, observation: Observation) -> Finding | None:
    """None if the log is gone."""
    log = files.text(observation.log)
    if log is None:
        return None
    # Every report, feed and notification is made from findings, so this keeps secrets out of them all.
    return Secrets.of(setup).record(judge_attempt(setup, run.matrix.criteria, observation, log))


def judge_again(coordinator: "Coordinator", run: Run) -> None:
    """Applies today's rules to a run that older ones judged. Where the log was pruned, the finding stays."""
    with coordinator.database.write() as connection:
        if not runs.adopt_rules(connection, run.id, RULES_VERSION):
            return
        for cell, tries in attempts.load_tries(connection, run.id).items():
            found = [
                (cell, stored.id, finding)
                for stored in attempts.load_attempts(connection, [one.attempt for one in tries]).values()
                if stored.observation
                for setup in [cells.load_setup(connection, stored.setup_key)]
                if (finding := judge(coordinator.files, run, setup, stored.observation))
            ]
            attempts.save_findings(connection, found)


def _judged(
    coordinator: "Coordinator", stored: StoredAttempt, setup: Setup, observation: Observation
) -> Judged:
    finding = judge(coordinator.files, coordinator.run(stored.run), setup, observation)
    if finding is None:
        return _judged(coordinator, stored, setup, Observation(fault="the attempt's log did not arrive"))
    return Judged(stored, observation, finding, _reusable(setup, observation, finding))


def _reusable(setup: Setup, observation: Observation, finding: Finding) -> bool:
    """What depends on the day is not: timings, timeouts, faults, what an index or the network brings."""
    daily = Check.SPEED in setup.checks or setup.network or observation.obstacle
    timed_out = observation.ending is Ending.TIMEOUT
    # Hosts of one kind may differ in their memory and their sandbox.
    too_large = lacks_memory(setup, observation)
    refused = observation.refused and not finding.verdict.good
    return not (daily or timed_out or too_large or refused) and finding.verdict is not Verdict.ERROR
