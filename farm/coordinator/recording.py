"""Stores observations as they came, each with what it means under today's rules."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from farm.judge.attempts import judge_attempt
from farm.records.observation import Ending, Observation
from farm.records.runs import AttemptState, Run
from farm.records.setup import Check, ReferenceRepro, Setup
from farm.records.verdicts import Finding, Verdict
from farm.store import attempts, cells
from farm.store.files import Files

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator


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
    return conclude(coordinator, stored, setup, observation, expected=expected, to=to) is not None


def conclude(
    coordinator: "Coordinator",
    stored: attempts.StoredAttempt,
    setup: Setup,
    observation: Observation,
    *,
    expected: Collection[AttemptState],
    to: AttemptState = AttemptState.DONE,
) -> Finding | None:
    """As `record`, for a caller that has loaded the attempt and seen whose it is. Gives what was stored."""
    attempt, worker = stored.id, stored.worker
    finding = judge(coordinator.files, coordinator.run(stored.run), setup, observation)
    if finding is None:
        fault = "the attempt's log did not arrive"
        return conclude(coordinator, stored, setup, Observation(fault=fault), expected=expected, to=to)
    reusable = _reusable(setup, observation, finding)
    with coordinator.database.write() as connection:
        ended = attempts.end_attempt(
            connection, attempt, observation, to=to, expected=expected, worker=worker, reusable=reusable
        )
        if ended:
            attempts.save_finding(connection, stored.cell, attempt, finding)
    coordinator.dispatcher.wake()
    coordinator.planner.wake(stored.run)
    return finding if ended else None


def judge(files: Files, run: Run, setup: Setup, observation: Observation) -> Finding | None:
    """None if the log is gone."""
    log = files.text(observation.log)
    return None if log is None else judge_attempt(setup, run.matrix.criteria, observation, log)


def judge_again(coordinator: "Coordinator", run: Run) -> None:
    """Applies today's rules to a run's stored observations. Where the log was pruned, the finding stays."""
    with coordinator.database.write() as connection:
        for cell, tries in attempts.load_tries(connection, run.id).items():
            for stored in attempts.load_attempts(connection, [one.attempt for one in tries]).values():
                setup = cells.load_setup(connection, stored.setup_key)
                if stored.observation and (
                    finding := judge(coordinator.files, run, setup, stored.observation)
                ):
                    attempts.save_finding(connection, cell, stored.id, finding)


def _reusable(setup: Setup, observation: Observation, finding: Finding) -> bool:
    """What depends on the day is not: timings, timeouts, faults, what an index or the network brings."""
    daily = Check.SPEED in setup.checks or setup.network or observation.obstacle
    # Timing out again would cost every run of the job two minutes, for a reference that it can do without.
    timed_out = observation.ending is Ending.TIMEOUT and not isinstance(setup.repro, ReferenceRepro)
    over_its_share = observation.ending is Ending.MEMORY and setup.memory is None
    return not (daily or timed_out or over_its_share) and finding.verdict is not Verdict.ERROR
