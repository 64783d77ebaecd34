"""How many attempts it takes to tell a change from a failure that comes at random."""

from collections.abc import Sequence
from math import ceil, comb, log

from farm.judge.changes import CONFIRMATIONS, change_between
from farm.records.observation import Observation, Stage
from farm.records.setup import Setup
from farm.records.verdicts import Finding, Kind

SIGNIFICANT = 0.005
"""A difference counts if chance alone would give it this rarely. Five passes against five failures do."""
MOST_ATTEMPTS = 30

_BEFORE_ANY_INPUT = (Stage.READ, Stage.RESHAPE, Stage.CONVERT, Stage.COMPILE)


def by_chance(before: Sequence[bool], after: Sequence[bool]) -> float:
    """How often chance alone puts so many of the true values in `after`: Fisher's exact test, one-sided."""
    true, total = sum(before) + sum(after), len(before) + len(after)
    as_extreme = range(sum(after), min(true, len(after)) + 1)
    ways = sum(comb(true, count) * comb(total - true, len(after) - count) for count in as_extreme)
    return ways / comb(total, len(after))


def is_steady(attempts: Sequence[Finding]) -> bool:
    """Whether the attempts that tested something all had one result."""
    tested = [one for one in attempts if one.verdict.tested]
    return not any(change_between(tested[0], other) for other in tested[1:])


def may_be_random(setup: Setup, failure: Finding, observation: Observation | None) -> bool:
    """A race can crash or hang any repro. A user's own program may also draw its inputs at random."""
    raised = observation.raised if observation else None
    refused = raised is not None and raised.stage in _BEFORE_ANY_INPUT
    return failure.kind in (Kind.CRASH, Kind.TIMEOUT) or (setup.traits.own_program and not refused)


def failure_rate(attempts: Sequence[Finding]) -> float | None:
    failed = [one.verdict.bad for one in attempts if one.verdict.tested]
    return sum(failed) / len(failed) if any(failed) else None


def attempts_to_trust(failure_rate: float | None, *, final: bool) -> int:
    """How often a build must pass to count as good. Takes the rate at which flaky builds were seen to fail.

    A false pass on the way only costs a detour, since it ends up beside the change and is tried again there.
    """
    if failure_rate is None:
        # At least two, since only the second attempt fills new memory with junk, which some bugs need.
        return CONFIRMATIONS if final else 2
    risk = 0.001 if final else 0.05
    # A rate that comes from a few attempts may be far too high.
    return min(ceil(log(risk) / log(1 - min(failure_rate, 0.5))), MOST_ATTEMPTS)
