"""Which values farm makes up for an input, given what the model does with it."""

import numpy as np
import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.inputs import InputSet
from farm.records.matrix import Criteria
from farm.records.setup import REFERENCE, ModelRepro, ReferenceRepro
from farm.report.made_up import values_code
from farm_worker.harness.comparison import ComparedOutput, sensitivities, without_noise
from farm_worker.harness.dataflow import Dataflow, Operation, Tensor
from farm_worker.harness.input_uses import Use, use_of
from farm_worker.harness.made_up import OpenInput, further_sets, input_set
from farm_worker.harness.ports import Port
from tests.support.harness import NEWEST
from tests.support.records import a_setup

IDS, MOVED, OUT = (Tensor(name, False, (8,)) for name in ("ids", "moved", "out"))
TABLE = Tensor("table", True, (50, 6))
DATA = Use()
NET = ModelRepro(model="net.xml")


@pytest.mark.parametrize(
    ("first", "last", "use"),
    [
        ("Cast", "Gather", Use(table=50, from_the_end=True)),
        ("Reshape", "GatherElements", Use(table=50)),
        ("Cast", "SoftmaxCrossEntropyLoss", Use(table=6)),
        ("Add", "GatherElements", Use(arithmetic=True, risks=("index",))),
        ("Cast", "Reshape", Use(risks=("control",))),
        ("Cast", "AnOperationFromTheFuture", Use(risks=("control",))),
        ("Shape", "Reshape", Use()),
        ("Cast", "Div", Use(divisor=True, arithmetic=True)),
    ],
)
def test_an_integer_input_is_followed_to_where_it_is_used(first, last, use):
    operations = [Operation(first, (IDS,), (MOVED,)), Operation(last, (TABLE, MOVED), (OUT,), axis=0)]
    assert use_of(Dataflow([IDS], operations), IDS) == use


def all_sets(dtype, use=DATA, shape=((0, None), (8, 8)), name="x"):
    wanted = [OpenInput(0, Port((name,), dtype, shape), 0, use)]
    return [input_set("typical", wanted), *further_sets(wanted)]


def all_values(*args, **options):
    return np.concatenate([one.inputs[0].values().ravel() for one in all_sets(*args, **options)])


def test_floats_include_zero_negatives_large_values_and_a_batch():
    values = all_values("float32")
    assert 0 in values and values.min() < -100 and values.max() > 100
    assert {one.inputs[0].shape for one in all_sets("float32")} == {(1, 8), (3, 8)}


@pytest.mark.parametrize(
    ("use", "ends"),
    [
        (Use(table=50), (0, 49)),
        (Use(table=2), (0, 1)),
        (Use(table=1), (0, 0)),
        (Use(table=50, from_the_end=True), (-50, 49)),
        (Use(risks=("control",)), (1, 3)),
    ],
)
@pytest.mark.parametrize("shape", [((30, 30),), ((2, 2), (8, 8))])
def test_an_index_reaches_both_ends_of_its_table_and_never_passes_them(use, ends, shape):
    values = all_values("int64", use, shape)
    assert (values.min(), values.max()) == ends


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint64"])
def test_a_divisor_is_never_zero(dtype):
    assert all_values(dtype, Use(divisor=True, arithmetic=True)).all()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint8", "bool"])
@pytest.mark.parametrize("shape", [(), ((0, None), (5, 5))])
@pytest.mark.parametrize("name", ["x", "mask", "position_ids"])
def test_the_code_in_a_report_makes_the_very_same_inputs(dtype, shape, name):
    for made in all_sets(dtype, shape=shape, name=name):
        stored = InputSet.model_validate(made.as_json())
        again = eval(values_code(stored.inputs[0]), {"np": np})
        np.testing.assert_array_equal(again, made.inputs[0].values(), strict=True)


def running(function):
    return lambda feed: [ComparedOutput(("y",), "float32", function(feed[0]))]


def test_a_reference_drops_rounding_noise_but_keeps_small_values():
    feed = [np.random.RandomState(0).uniform(1, 2, 500).astype(np.float32)]
    noise, small = running(lambda x: np.sqrt(x) ** 2 - x), running(lambda x: x * 1e-9)
    assert noise(feed)[0].values.any() and not without_noise(noise, feed, noise(feed))[0].any()
    assert without_noise(small, feed, small(feed))[0].all()


def test_garbage_that_changes_by_itself_is_not_taken_for_sensitivity():
    feed, random = [np.ones(100, np.float32)], np.random.RandomState(0)
    garbage = running(lambda x: random.random_sample(x.shape))
    assert sensitivities(garbage, feed, garbage(feed), 1e-3) == [(0, 0, False)]


@pytest.mark.parametrize(
    ("function", "unstable"),
    [
        (lambda x: x * 2, False),
        (lambda x: x * 0, False),
        (lambda x: np.sin(x * 1e6), True),
        (lambda x: x[x > 1], True),
    ],
)
def test_an_output_is_unstable_if_rounding_decides_it(function, unstable):
    feed, infer = [np.ones(100, np.float32)], running(function)
    assert sensitivities(infer, feed, infer(feed), 1e-3)[0].unstable == unstable


@pytest.mark.parametrize(("first", "risks"), [("Relu", ("overflow",)), ("Clip", ())])
def test_floats_may_not_fit_a_narrow_integer_unless_they_are_clipped(first, risks):
    x, moved, out = Tensor("x", True, (8,)), Tensor("moved", True, (8,)), Tensor("out", False, (8,), "u8")
    operations = [Operation(first, (x,), (moved,)), Operation("Cast", (moved,), (out,))]
    assert use_of(Dataflow([x], operations), x).risks == risks


def judged(bench, text, **fields):
    files = bench.saved(text)
    reference = bench.run(ReferenceRepro(model="net.xml", method="evaluate"), NEWEST, files=files, **fields)
    files[REFERENCE] = reference.artifacts[REFERENCE].read_bytes()
    seen = bench.run(NET, NEWEST, files=files, expect=REFERENCE, precision="f32", **fields).seen
    return judge_attempt(a_setup(repro=NET), Criteria(), seen.model_copy(update={"exit_code": 0}), ""), seen


@pytest.mark.parametrize(
    ("operation", "sets"),
    [
        ("ops.relu", ["typical", "edges", "batch", "negative", "large"]),
        ("ops.log", ["positive"]),
        ("ops.exp", ["typical", "edges", "batch", "negative"]),
        ("lambda x: ops.reshape(x, np.int64([8, 8]), False)", ["typical", "edges", "negative", "large"]),
    ],
)
def test_a_cell_runs_only_the_sets_that_suit_the_model(bench, operation, sets):
    finding, seen = judged(bench, f"model = net({operation}, (-1, 64))")
    assert (finding.verdict, [one.name for one in seen.input_sets]) == ("pass", sets)


def test_a_setup_that_names_a_set_runs_only_that_one(bench):
    batch = InputSet.model_validate(all_sets("float32")[2].as_json())
    finding, seen = judged(bench, "model = net(ops.relu, (-1, 8))", input_set=batch)
    assert (finding.made_up, [output.shape for output in seen.outputs]) == ("batch", [(3, 8)])
    assert not seen.further_outputs


def test_an_expect_without_inputs_cannot_fail_an_output_that_follows_them(bench):
    files = {"out.npy": np.ones((1, 8, 8, 8))}
    ran = bench.run(ModelRepro(model="relu.xml"), job="gpu-control", files=files, expect="out.npy")
    assert ran.seen.outputs[0].follows_inputs
