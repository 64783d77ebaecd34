from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farm.records.files import File
from farm.records.observation import Ending, Observation, Output, Stage
from farm.records.setup import REFERENCE, Layer, Method, ModelRepro, PrepareRepro
from farm.report.reasons import worded
from tests.support.records import GPU, RAN, a_matrix, a_setup, raising, seen
from tests.support.simulation import column_of, play, row_of, steps_of

FILE = File(sha256="0" * 64, size=1)
CRASH = seen(
    ending=Ending.SIGNALLED, exit_code=None, signal="SIGSEGV", crash_library="libigc.so", stage=Stage.COMPILE
)


def verdicts(decision):
    return [finding.verdict for finding in row_of(decision)]


def broken_in(columns, control=lambda setup: seen()):
    def world(setup, ordinal):
        if setup.repro.kind == "control":
            return control(setup)
        return raising("bad stride") if column_of(setup) in columns else seen()

    return world


def test_both_sides_of_a_change_run_three_times_and_the_rest_once():
    decision, ran = play(a_matrix(6), broken_in({2, 3, 4, 5}))
    assert steps_of(decision) == [("regressed", 1, 2)]
    assert Counter(column_of(s) for s in ran if s.repro.kind == "script") == {
        0: 1,
        1: 3,
        2: 3,
        3: 1,
        4: 1,
        5: 1,
    }


def test_controls_run_only_where_a_cell_fails_and_once_for_all_rows():
    _, ran = play(a_matrix(3, a_setup(), a_setup(env={"A": "1"})), broken_in({2}))
    assert [column_of(setup) for setup in ran if setup.repro.kind == "control"] == [2]


@given(st.lists(st.booleans(), min_size=1, max_size=12).filter(any))
def test_a_bug_that_plain_runs_often_miss_is_followed_to_its_real_fix(plain_runs_fail):
    fix = len(plain_runs_fail)

    def world(setup, ordinal):
        column = column_of(setup)
        fails = setup.repro.kind == "script" and column < fix and (ordinal == 1 or plain_runs_fail[column])
        return raising("junk in the output") if fails else seen()

    decision, _ = play(a_matrix(fix + 2), world)
    assert steps_of(decision) == [("fixed", fix - 1, fix)]


def test_a_cell_that_fails_as_a_control_does_is_untestable_and_the_control_is_reported():
    def control(setup):
        return raising("bad stride", layer=Layer.RELU) if column_of(setup) >= 2 else seen()

    decision, _ = play(a_matrix(4, a_setup(target=GPU)), broken_in({2, 3}, control))
    assert verdicts(decision) == ["pass", "pass", "untestable", "untestable"]
    assert worded(row_of(decision)[2]).reason == "even a plain ReLU fails here: bad stride"
    assert steps_of(decision) == []
    [finding] = decision.summary.controls
    assert (finding.versions, finding.last_good, finding.driver) == (("2.0", "3.0"), "1.0", "system")


def test_a_control_that_fails_in_another_way_explains_nothing_and_hides_no_later_layer():
    def control(setup):
        return (
            CRASH.model_copy(update={"layer": Layer.MATMUL}) if Layer.MATMUL in setup.repro.layers else seen()
        )

    decision, ran = play(a_matrix(1), broken_in({0}, control))
    assert verdicts(decision) == ["fail"]
    assert ran[-1].repro.layers == (Layer.CONVOLUTION,)


def test_a_failure_whose_controls_could_not_run_is_the_labs_error():
    decision, _ = play(a_matrix(1), broken_in({0}, lambda setup: Observation(fault="disk full")))
    assert verdicts(decision) == ["error"]


def output(**fields):
    return (Output(names=("y",), dtype="float32", shape=(4,), **fields),)


def model_world(value_in, *, evaluates, quantized=False):
    """A model whose output is `value_in(column)`; Model.evaluate, where it works, says 0."""

    def world(setup, ordinal):
        repro = setup.repro
        if repro.kind == "control":
            return seen()
        independent = repro.kind == "reference" and repro.method is not Method.CPU
        if independent and not evaluates:
            return raising("Evaluation failed")
        value = 0 if independent else value_in(column_of(setup))
        if value is None:
            return seen(outputs=output(nans=4), artifacts={REFERENCE: FILE})
        expected = setup.files[setup.expect].size if setup.expect else None
        facts = (
            {} if expected is None else {"expected_shape": (4,), "error": abs(value - expected), "norm": 1}
        )
        made = {REFERENCE: FILE.model_copy(update={"size": value})}
        return seen(
            outputs=output(**facts), artifacts=made, witness=RAN.model_copy(update={"quantized": quantized})
        )

    return world


MODEL = a_setup(repro=ModelRepro(model="net.xml"))


def test_an_independent_reference_outvotes_any_majority_of_releases():
    decision, _ = play(a_matrix(5, MODEL), model_world(lambda column: column < 4, evaluates=True))
    assert steps_of(decision) == [("fixed", 3, 4)]
    assert decision.summary.references == ("Model.evaluate on 4.0",)


def test_onnx_runtime_is_the_reference_for_an_onnx_model():
    setup = a_setup(repro=ModelRepro(model="net.ONNX"))
    decision, _ = play(a_matrix(2, setup), model_world(lambda column: 0, evaluates=True))
    assert decision.summary.references == ("ONNX Runtime",)


@pytest.mark.parametrize("world", [{"evaluates": False}, {"evaluates": True, "quantized": True}])
def test_releases_that_agree_on_the_cpu_are_the_reference_when_evaluate_cannot_be(world):
    decision, _ = play(a_matrix(5, MODEL), model_world(lambda column: 5 + (column == 1), **world))
    assert steps_of(decision) == [("regressed", 0, 1), ("fixed", 1, 2)]
    assert decision.summary.references == ("the CPU's f32 result on 4.0, agreed by 0.0 and 2.0",)


def test_when_releases_disagree_a_mismatch_has_no_direction():
    decision, _ = play(a_matrix(5, MODEL), model_world(lambda column: column < 4, evaluates=False))
    assert steps_of(decision) == [("changed", 3, 4)]


def test_a_result_with_nan_is_never_the_cpus_reference():
    decision, _ = play(
        a_matrix(5, MODEL), model_world(lambda column: None if column == 4 else 0, evaluates=False)
    )
    assert steps_of(decision) == [("regressed", 3, 4)]
    assert decision.summary.references[0].startswith("the CPU's f32 result on 3.0, agreed")


PREPARE = a_setup(repro=PrepareRepro(script="make.py"))


def test_what_prepare_writes_goes_to_every_cell():
    _, ran = play(a_matrix(2, prepare=PREPARE), lambda setup, ordinal: seen(artifacts={"net.xml": FILE}))
    assert [(setup.repro.kind, list(setup.files)) for setup in ran] == [
        ("prepare", []),
        *[("script", ["net.xml"])] * 2,
    ]


def test_a_failed_prepare_runs_no_cell_and_names_its_log():
    decision, ran = play(a_matrix(2, prepare=PREPARE), lambda setup, ordinal: raising("no calibration data"))
    assert ran == [PREPARE]
    assert verdicts(decision) == ["untestable"] * 2
    assert decision.summary.failed_prepare is not None
