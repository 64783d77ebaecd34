import random

import pytest

from farm.records.observation import Ending
from farm.records.setup import Check
from farm.records.timing import OBVIOUS_PAIRS, SERIES, Pair, Timing, compare_pairs
from tests.support.records import RAN, VIRTUAL, a_matrix, a_setup, raising, seen
from tests.support.simulation import column_of, play, row_of, steps_of

TIMED = a_setup(checks=(Check.SPEED,))


def measure(baseline, own, noise, chance):
    """Pairs, for as long as a worker would go on."""
    pairs = []
    while not pairs or not compare_pairs(pairs).decided:
        first, second = (
            Timing(latency=mean * chance.lognormvariate(0, noise), compile=0.01) for mean in (baseline, own)
        )
        pairs.append(Pair(baseline=first, own=second))
    return tuple(pairs)


def alarms(ratio, noise):
    chance = random.Random(1)
    return sum(
        bool(compare_pairs(measure(0.01, 0.01 * ratio, noise, chance)).latency.differs) for _ in range(200)
    )


def test_equal_builds_on_a_noisy_machine_raise_no_alarm():
    assert alarms(1, noise=0.1) == 0


def test_a_slowdown_of_a_tenth_is_nearly_always_caught():
    assert alarms(1.1, noise=0.05) >= 190


def test_an_obvious_difference_stops_early_and_no_comparison_runs_past_the_limit():
    chance = random.Random(1)
    assert len(measure(0.01, 0.05, 0.1, chance)) == OBVIOUS_PAIRS
    assert max(len(measure(0.01, 0.0104, 0.05, chance)) for _ in range(50)) <= 2 * SERIES


def world_of(latencies):
    def world(setup, ordinal):
        if latencies[column_of(setup)] is None:
            return raising("broken") if setup.repro.kind == "script" else seen()
        if setup.baseline is None:
            return seen()
        baseline, own = latencies[column_of(setup.baseline)], latencies[column_of(setup)]
        return seen(pairs=measure(baseline, own, 0.001, random.Random(0)))

    return world


@pytest.mark.parametrize(
    ("latencies", "kinds", "steps"),
    [
        ([1, 1, 1], [None] * 3, []),
        ([9, 9, 1, 1], ["slow", "slow", None, None], [("fixed", 1, 2)]),
        ([1, 3, 3, 1], [None, "slow", "slow", None], [("regressed", 0, 1), ("fixed", 2, 3)]),
        ([1, 2, 8], [None, "slow", "slow"], [("regressed", 0, 1), ("changed", 1, 2)]),
        ([1, 2, 1.8], [None, "slow", "slow"], [("regressed", 0, 1), ("changed", 1, 2)]),
        ([70, 1.2, 1], ["slow", None, None], [("fixed", 0, 1)]),
        ([1, None, 3], [None, "exception", "slow"], [("regressed", 0, 1), ("changed", 1, 2)]),
    ],
)
def test_a_stretch_is_slow_beside_a_faster_one(latencies, kinds, steps):
    decision, _ = play(a_matrix(len(latencies), TIMED), world_of(latencies))
    assert [finding.kind for finding in row_of(decision)] == kinds
    assert steps_of(decision) == steps


def test_a_slow_cell_gives_the_ratio_and_its_interval():
    decision, _ = play(a_matrix(2, TIMED), world_of([0.021, 0.0003]))
    slow, fast = row_of(decision)
    assert slow.message.startswith(
        "inference takes 70.1 times as long in 0.0 as in 1.0 (21 ms against 0.3 ms; 95%"
    )
    assert fast.speed.against == "0.0"


def test_one_version_alone_has_not_passed_a_speed_check():
    decision, _ = play(a_matrix(1, TIMED), world_of([1]))
    assert row_of(decision)[0].verdict == "untestable"


def test_a_virtual_gpu_is_never_timed():
    decision, ran = play(a_matrix(2, TIMED.model_copy(update={"target": VIRTUAL})), world_of([1, 9]))
    assert [finding.verdict for finding in row_of(decision)] == ["compiles"] * 2
    assert not any(setup.baseline for setup in ran)


@pytest.mark.parametrize(
    ("builds", "crashed", "ending", "verdicts"),
    [
        ("abc", "c", Ending.SIGNALLED, ["pass", "pass", "flaky"]),
        ("abc", "b", Ending.SIGNALLED, ["pass", "flaky", "untestable"]),
        ("aaa", "a", Ending.SIGNALLED, ["pass", "pass", "untestable"]),
        ("abc", "c", Ending.TIMEOUT, ["pass", "pass", "untestable"]),
    ],
)
def test_the_side_that_crashes_while_being_timed_is_flaky(builds, crashed, ending, verdicts):
    def world(setup, ordinal):
        if setup.baseline and column_of(setup) == 2:
            return seen(ending=ending, witness=RAN.model_copy(update={"build": crashed}))
        witness = RAN.model_copy(update={"build": builds[column_of(setup)]})
        return world_of([1, 1, 1])(setup, ordinal).model_copy(update={"witness": witness})

    decision, _ = play(a_matrix(3, TIMED), world)
    assert [finding.verdict for finding in row_of(decision)] == verdicts
