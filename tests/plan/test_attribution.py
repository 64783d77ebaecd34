"""Changes across which numpy, Python or the host differ too, in an imagined world of eight versions."""

import pytest

from farm.plan.suspects import BEFORE, Suspect, Swap, What
from farm.records.builds import Environment
from farm.records.observation import Observation
from farm.records.runs import BisectGoal, MatrixGoal, NightlyGoal
from farm.report.reasons import worded
from tests.support.records import a_matrix, a_setup, raising, seen
from tests.support.simulation import column_of, play, row_of, steps_of

GOALS = [MatrixGoal(), BisectGoal(), NightlyGoal(since=(0,))]
every_goal = pytest.mark.parametrize("goal", GOALS, ids=lambda goal: goal.kind)
ANY = range(8)


def run(failure, goal=GOALS[0], takes_1=ANY, takes_2=ANY, more=lambda version: {}):
    """Versions from 3 on get numpy 2. `failure(version, numpy, ordinal)` gives a message or None."""

    def world(setup, ordinal):
        version = column_of(setup)
        numpy = int(setup.environment.packages.get("numpy", "==2" if version >= 3 else "==1")[2:])
        if version not in (takes_1, takes_2)[numpy - 1]:
            return Observation(obstacle="the packages do not resolve")
        packages = {"numpy": str(numpy), "openvino": str(version), **more(version)}
        message = setup.repro.kind == "script" and failure(version, numpy, ordinal)
        return raising(message, packages=packages) if message else seen(packages=packages)

    decision, ran = play(a_matrix(len(ANY)), world, goal)
    return decision, [
        column_of(one) for one in ran if one.environment.packages and one.repro.kind == "script"
    ]


def letters(decision):
    return "".join(finding.verdict[0] for finding in row_of(decision))


def notes(decision):
    return [note for finding in row_of(decision) for note in worded(finding).notes]


@every_goal
def test_a_failure_that_numpy_brought_is_no_regression(goal):
    decision, _ = run(lambda version, numpy, _: numpy == 2 and "no Inf", goal)
    assert (steps_of(decision), set(letters(decision))) == ([], {"p"})
    assert all("numpy: no Inf" in note and note.endswith("with numpy 1") for note in notes(decision))
    assert notes(decision)


@every_goal
def test_a_true_regression_where_numpy_changes_costs_one_more_attempt(goal):
    decision, reruns = run(lambda version, numpy, _: version >= 3 and "bad stride", goal)
    assert (steps_of(decision), reruns, notes(decision)) == ([("regressed", 2, 3)], [3], [])


@every_goal
@pytest.mark.parametrize("first_bad", [0, 5, 8])
def test_nothing_runs_again_unless_a_suspect_differs_across_a_change(goal, first_bad):
    assert run(lambda version, numpy, _: version >= first_bad and "bad stride", goal)[1] == []


@every_goal
@pytest.mark.parametrize("first_bad", [3, 6])
def test_a_regression_that_numpys_failure_hides_is_found(goal, first_bad):
    decision, _ = run(lambda v, numpy, _: "no Inf" if numpy == 2 else v >= first_bad and "bad stride", goal)
    assert steps_of(decision) == [("regressed", first_bad - 1, first_bad)]
    assert row_of(decision)[-1].message == "bad stride"


@every_goal
@pytest.mark.parametrize(("takes_2", "first"), [(ANY, "p"), (range(3, 8), "u")])
def test_a_failure_that_numpy_ended_is_no_fix(goal, takes_2, first):
    decision, _ = run(lambda version, numpy, _: numpy == 1 and "no concat", goal, takes_2=takes_2)
    assert (steps_of(decision), letters(decision)[0], letters(decision)[-1]) == ([], first, "p")


def test_a_fix_that_needs_both_the_version_and_numpy_is_a_fix():
    decision, _ = run(lambda version, numpy, _: (numpy == 1 or version < 3) and "bad stride")
    assert steps_of(decision) == [("fixed", 2, 3)]


@every_goal
def test_the_older_side_runs_again_if_the_newer_one_refuses(goal):
    innocent, _ = run(lambda version, numpy, _: version >= 3 and "bad stride", goal, takes_1=range(3))
    assert (steps_of(innocent), notes(innocent)) == ([("regressed", 2, 3)], [])
    guilty, _ = run(lambda version, numpy, _: numpy == 2 and "no Inf", goal, takes_1=range(3))
    assert steps_of(guilty) == []
    assert worded(row_of(guilty)[-1]).reason.startswith("it fails because of its numpy")


@every_goal
def test_both_suspects_are_named_if_neither_side_can_run_with_the_others(goal):
    decision, _ = run(
        lambda v, numpy, _: numpy == 2 and "no Inf", goal, takes_1=range(3), takes_2=range(3, 8)
    )
    assert steps_of(decision) == [("regressed", 2, 3)]
    (note,) = notes(decision)
    assert note.startswith("2.0 ran with numpy 1, and this cell with numpy 2")


def test_a_package_that_is_tied_to_openvino_is_named_and_the_others_are_still_tried():
    decision, reruns = run(lambda v, numpy, _: v >= 3 and "bad", more=lambda v: {"openvino-genai": str(v)})
    (note,) = notes(decision)
    assert reruns == [3] and "openvino-genai 2" in note and "numpy" not in note


def test_a_flaky_regression_is_not_put_down_to_numpy_by_a_few_passes():
    def failure(version, numpy, ordinal):
        return version >= 3 and ordinal % 4 == (0 if numpy == 2 else 3) and "bad stride"

    assert steps_of(run(failure)[0]) == [("regressed", 2, 3)]


def test_a_failure_that_python_brought_is_no_regression():
    def world(setup, ordinal):
        python = setup.environment.python or ("3.10", "3.12")[column_of(setup)]
        failed = python == "3.12" and setup.repro.kind == "script"
        return raising("no imp", python=f"{python}.1") if failed else seen(python=f"{python}.4")

    decision, _ = play(a_matrix(2), world)
    assert (steps_of(decision), letters(decision)) == ([], "pp")


def test_a_swap_keeps_the_extras_that_the_job_asked_for():
    setup = a_setup(environment=Environment(packages={"optimum": "[openvino]>=1", "onnx": ""}))
    swap = Swap("key", (Suspect(What.PACKAGE, "optimum", ("1.2", "1.3")),), BEFORE)
    assert swap.apply(setup).environment.packages == {"onnx": "", "optimum": "[openvino]==1.2"}
