import numpy as np
import pytest

from farm.records.observation import Stage
from farm.records.setup import REFERENCE, ControlRepro, Layer, ModelRepro, ReferenceRepro
from tests.support.harness import MIDDLE, NEWEST, OLDEST, python_with

NET = ModelRepro(model="net.xml")
RELU = ModelRepro(model="relu.xml")
MATMUL = ModelRepro(model="matmul.xml")
CONTROLS = ControlRepro(layers=tuple(Layer))


def against(reference):
    return {"files": {REFERENCE: reference.artifacts[REFERENCE].read_bytes()}, "expect": REFERENCE}


def test_a_reference_from_one_release_shows_the_wrong_values_of_another(bench):
    job = "cpu-model-wrong-values"
    reference = bench.run(ReferenceRepro(model="net.xml", method="evaluate"), NEWEST, job=job)
    wrong, right = (
        bench.run(NET, version, job=job, precision="f32", **against(reference)).seen.outputs[0]
        for version in (OLDEST, MIDDLE)
    )
    assert wrong.error > 0.01 * wrong.norm
    assert right.error < 1e-5 * right.norm


def test_silent_nan_is_counted_and_a_model_too_new_to_read_raises_while_reading(bench):
    ran = bench.run(NET, job="cpu-model-nan", precision="f32")
    assert ran.seen.outputs[0].nans and ran.witness.nan_inferences == 1
    assert bench.run(NET, OLDEST, job="cpu-model-nan").seen.raised.stage is Stage.READ


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_scalars_integers_booleans_bf16_and_open_dimensions_get_the_same_inputs_everywhere(bench, version):
    files = bench.saved("""
        kinds = [([], ov.Type.f32), ([-1, -1], ov.Type.i64), ([2, 3], ov.Type.boolean), ([3], ov.Type.bf16)]
        inputs = [ops.parameter(shape, kind) for shape, kind in kinds]
        model = ov.Model([ops.convert(one, np.float32) for one in inputs], inputs)
    """)
    reference = bench.run(ReferenceRepro(model="net.xml", method="cpu"), files=files)
    expect = against(reference)
    ran = bench.run(NET, version, files=files | expect["files"], expect=REFERENCE, precision="f32")
    assert [output.shape for output in ran.seen.outputs] == [(), (1, 32), (2, 3), (3,)]
    assert all(output.norm > 0 and output.error == 0 for output in ran.seen.outputs)


def test_the_witness_says_what_ran(bench):
    ran = bench.run(
        ModelRepro(model="dynamic.xml"), job="gpu-int8-dynamic", shape="x[3,512]", precision="f32"
    )
    assert (ran.status, ran.seen.stage, ran.seen.outputs[0].shape) == (0, Stage.EXIT, (3, 64))
    assert (ran.witness.version, ran.witness.devices, ran.witness.precision) == (MIDDLE, ("CPU",), "f32")
    assert ran.witness.build.startswith(f"{MIDDLE}-") and ran.witness.quantized
    assert (ran.witness.compiles, ran.witness.inferences) == (1, 1)


def test_the_jobs_own_inputs_and_outputs_are_used_wherever_the_job_file_was(bench):
    data = np.linspace(-1, 1, 512).reshape(1, 8, 8, 8)
    files = {"in.npz": {"x": data}, "out.npy": np.maximum(data, 0) * 2}
    ran = bench.run(RELU, job="gpu-control", files=files, inputs="in.npz", expect="out.npy", folder="deep")
    assert ran.seen.outputs[0].error == pytest.approx(ran.seen.outputs[0].norm / 2, rel=0.01)
    assert not ran.witness.quantized


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"shape": "1,63"}, "does not take `shape` 1,63"),
        ({"inputs": "in.npy", "files": {"in.npy": np.ones(3)}}, "has shape [3], but the model takes [1,64]"),
        ({"precision": "f16", "on": OLDEST}, "does not offer f16"),
    ],
)
def test_what_the_job_asks_in_vain_is_an_obstacle_not_a_failure(bench, fields, said):
    ran = bench.run(MATMUL, job="gpu-control", **fields)
    assert said in ran.seen.obstacle and ran.seen.raised is None


def test_sizes_that_the_harness_guessed_wrong_are_an_obstacle(bench):
    files = bench.saved(
        "model = net(lambda x: ops.reshape(x, ops.constant(np.int64([5, 7])), False), (1, -1))"
    )
    assert "does not take inputs of shape [1, 32]" in bench.run(NET, files=files).seen.obstacle


def test_check_compile_runs_no_inference(bench):
    ran = bench.run(RELU, job="gpu-control", checks=["compile"])
    assert (ran.status, ran.witness.compiles, ran.witness.inferences, ran.seen.outputs) == (0, 1, 0, ())


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
@pytest.mark.parametrize(("cache", "loaded"), [("cold", False), ("warm", True)])
def test_only_a_warm_cell_loads_its_model_from_the_cache(bench, version, cache, loaded):
    witness = bench.run(MATMUL, version, job="gpu-control", cache=cache).witness
    assert (witness.loaded_from_cache, witness.compiles) == (loaded, 1)


def test_onnxruntime_gives_a_reference_without_openvino_and_from_the_same_inputs(bench):
    python = python_with(None, ("onnx", ""), ("onnxruntime", ""))
    made = bench.run(
        {"kind": "prepare", "script": "make.py"},
        python,
        files={
            "make.py": """
                import numpy as np, onnx
                from onnx import helper as h, numpy_helper
                table = numpy_helper.from_array(np.arange(40, dtype=np.float32).reshape(10, 4), "table")
                nodes = [h.make_node("Gather", ["table", "ids"], ["rows"])]
                nodes += [h.make_node("Mul", ["rows", "x"], ["file"])]
                inputs = [h.make_tensor_value_info("x", 1, ["n", "m", 4])]
                inputs += [h.make_tensor_value_info("ids", 7, ["n", "m"])]
                graph = h.make_graph(nodes, "g", inputs, [h.make_tensor_value_info("file", 1, None)], [table])
                model = h.make_model(graph, opset_imports=[h.make_opsetid("", 13)], ir_version=8)
                onnx.save(model, "net.onnx", save_as_external_data=True, location="data", size_threshold=0)
            """
        },
    )
    files = {name: path.read_bytes() for name, path in made.artifacts.items()}
    reference = bench.run(ReferenceRepro(model="net.onnx", method="onnxruntime"), python, files=files)
    assert reference.witness.version is None
    files |= against(reference)["files"]
    ran = bench.run(ModelRepro(model="net.onnx"), OLDEST, files=files, expect=REFERENCE, precision="f32")
    [output] = ran.seen.outputs
    assert (output.names, output.expected_shape) == (("file",), (1, 32, 4))
    assert output.error < 1e-6 * output.norm


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_the_controls_run_and_agree_with_numpy(bench, version):
    ran = bench.run(CONTROLS, version)
    assert (ran.status, ran.seen.layer, ran.witness.inferences) == (0, Layer.CONVOLUTION, 3)


def test_a_control_with_wrong_values_raises(bench):
    sabotage = (
        "import openvino.runtime.opset8 as ops, openvino, runpy, sys, os; ops.relu = ops.negative;"
        "sys.argv.pop(0); sys.path[0] = os.path.dirname(sys.argv[0]);"
        "runpy.run_path(sys.argv[0], None, '__main__')"
    )
    ran = bench.run(CONTROLS, launcher=lambda *args: ["-c", sabotage, *args])
    assert (ran.status, ran.seen.layer, ran.seen.raised.stage) == (1, Layer.RELU, Stage.COMPARE)
