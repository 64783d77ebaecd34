"""Failures that come at random, played with seeded dice."""

import random
from collections import Counter

import pytest

from farm.judge.chance import by_chance
from farm.plan.confirmation import MOST_REPEATS
from farm.records.observation import Observation, Stage
from farm.records.reasons import Code
from farm.records.runs import BisectGoal, MatrixGoal, NightlyGoal
from tests.support.records import a_matrix, a_setup, raising, seen
from tests.support.simulation import column_of, play, row_of, steps_of

GOALS = [MatrixGoal(), BisectGoal(), NightlyGoal(since=(0,))]
every_goal = pytest.mark.parametrize("goal", GOALS, ids=lambda goal: goal.kind)
OUTCOMES = {
    ".": seen(),
    "a": raising("outputs differ", "AssertionError", Stage.RUN),
    "b": raising("wrong shape", "AssertionError", Stage.RUN),
    "c": raising("bad stride"),
    "!": Observation(fault="the disk is full"),
}


def run(columns, letter_for, goal=GOALS[0]):
    """Gives the decision, and how often each column ran."""

    def world(setup, ordinal):
        return OUTCOMES["." if setup.repro.kind == "control" else letter_for(column_of(setup), ordinal)]

    decision, ran = play(a_matrix(columns), world, goal)
    counts = Counter(column_of(setup) for setup in ran if setup.repro.kind == "script")
    return decision, [counts[column] for column in range(columns)]


def at_random(rates, seed, goal=GOALS[0], letters="a."):
    dice = random.Random(seed)
    return run(len(rates), lambda column, _: letters[dice.random() >= rates[column]], goal)


@pytest.mark.parametrize(
    ("before", "after", "odds"),
    [("000", "111", 1 / 20), ("00000", "11111", 1 / 252), ("0001", "0111", 17 / 70), ("11", "00", 1)],
)
def test_the_odds_are_those_of_fishers_exact_test(before, after, odds):
    assert by_chance(*([one == "1" for one in side] for side in (before, after))) == pytest.approx(odds)


@pytest.mark.parametrize(
    ("history", "attempts"),
    [
        ("....", [1, 1, 1, 1]),
        ("aaaa", [1, 1, 1, 1]),
        (".c", [3, 3]),
        (".a", [5, 5]),
        ("..aa", [1, 4, 4, 1]),
        ("...aaa", [1, 1, 3, 3, 1, 1]),
    ],
)
def test_steady_results_cost_at_most_five_attempts_beside_a_change(history, attempts):
    decision, ran = run(len(history), lambda column, _: history[column])
    assert (ran, len(steps_of(decision))) == (attempts, len(set(history)) - 1)


@every_goal
def test_three_lucky_passes_against_three_unlucky_failures_are_no_change(goal):
    decision, _ = run(2, lambda column, ordinal: ("...a.a.", "aaa.a.a")[column][ordinal % 7], goal)
    assert steps_of(decision) == []


@every_goal
@pytest.mark.parametrize(("rate", "letters"), [(0.1, "a."), (0.5, "a."), (0.9, "a."), (0.5, "ab")])
def test_a_failure_that_is_as_likely_in_every_version_is_almost_never_a_change(goal, rate, letters):
    assert sum(bool(steps_of(at_random([rate] * 4, seed, goal, letters)[0])) for seed in range(40)) <= 1


@every_goal
@pytest.mark.parametrize("rate", [0.3, 0.9])
def test_a_flaky_failure_that_one_version_brought_is_found_there(goal, rate):
    def letter(column, ordinal):
        return "a" if column >= 2 and (ordinal == 0 or dice.random() < rate) else "."

    for seed in range(10):
        dice = random.Random(seed)
        assert steps_of(run(4, letter, goal)[0]) == [("regressed", 1, 2)]


@every_goal
def test_a_failure_too_rare_to_tell_from_chance_is_told_as_such(goal):
    decision, ran = run(2, lambda column, ordinal: "a" if (column, ordinal) == (1, 0) else ".", goal)
    assert (steps_of(decision), ran, decision.summary.remarks) == ([], [MOST_REPEATS] * 2, ())
    assert [one.code for one in row_of(decision)[1].remarks] == [Code.FLAKY, Code.MAY_BE_CHANCE]


def test_a_rare_failure_beside_the_change_does_not_hide_a_steady_one_after_it():
    decision, _ = run(3, lambda column, ordinal: "a" if column == 2 or (column, ordinal) == (1, 0) else ".")
    assert steps_of(decision) == [("regressed", 0, 1)]


def test_one_flaky_cell_makes_a_steady_change_elsewhere_in_the_run_need_seven_attempts():
    def world(setup, ordinal):
        fails = setup.repro.kind == "script" and (ordinal == 1 if setup.env else column_of(setup))
        return OUTCOMES["c" if fails else "."]

    decision, ran = play(a_matrix(2, a_setup(), a_setup(env={"A": "b"}), repeat=2), world)
    own = [column_of(setup) for setup in ran if setup.repro.kind == "script" and not setup.env]
    assert (steps_of(decision), Counter(own)) == ([("regressed", 0, 1)], {0: 7, 1: 7})


def test_repeats_end_when_the_lab_fails_them():
    decision, ran = run(2, lambda column, ordinal: "!" if ordinal else ".a"[column])
    assert (steps_of(decision), ran) == ([("regressed", 0, 1)], [3, 3])
