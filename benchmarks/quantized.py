"""Measures how far sound quantized models lie from ONNX Runtime, to choose their limit.

    python benchmarks/quantized.py [MODEL.onnx ...]

It needs openvino, onnx and onnxruntime. It makes small quantized models of its own, and adds those given.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import openvino
from onnx import helper, numpy_helper
from onnxruntime import quantization

SEEDS = 20
SHAPES = {"dense": (4, 256), "convolution": (1, 16, 32, 32)}


def small_model(kind, depth):
    random, nodes, weights = np.random.RandomState(depth), [], []
    shape, fan_in = ((256, 256), 256) if kind == "dense" else ((16, 16, 3, 3), 144)
    for n in range(depth):
        values = random.standard_normal(shape) * (2 / fan_in) ** 0.5
        weights.append(numpy_helper.from_array(values.astype(np.float32), f"w{n}"))
        operation, options = ("MatMul", {}) if kind == "dense" else ("Conv", {"pads": [1] * 4})
        nodes.append(helper.make_node(operation, [f"x{n}", f"w{n}"], [f"y{n}"], **options))
        nodes.append(helper.make_node("Relu", [f"y{n}"], [f"x{n + 1}"]))
    x, y = (helper.make_tensor_value_info(f"x{n}", onnx.TensorProto.FLOAT, SHAPES[kind]) for n in (0, depth))
    graph = helper.make_graph(nodes, kind, [x], [y], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, shape):
        self.batches = iter(np.random.RandomState(0).uniform(-1, 1, (8, *shape)).astype(np.float32))

    def get_next(self):
        return next(({"x0": batch} for batch in self.batches), None)


def quantized_models(folder):
    for kind, shape in SHAPES.items():
        for depth in (2, 12):
            plain = folder / "plain.onnx"
            dynamic, static = (folder / f"{kind}-{depth}-{way}.onnx" for way in ("dynamic", "static"))
            onnx.save(small_model(kind, depth), plain)
            quantization.quantize_dynamic(plain, dynamic, weight_type=quantization.QuantType.QUInt8)
            quantization.quantize_static(plain, static, Calibration(shape))
            yield from (dynamic, static)


def inputs(session, seed):
    """Floats from -1 to 1. Token ids are 1 to 3 for even seeds, and ordinary words for odd ones."""
    random, feed = np.random.RandomState(seed), {}
    for port in session.get_inputs():
        shape = [size if isinstance(size, int) else 32 if axis else 1 for axis, size in enumerate(port.shape)]
        if "float" in port.type:
            feed[port.name] = random.uniform(-1, 1, shape).astype(np.float32)
        elif port.name == "input_ids":
            feed[port.name] = random.randint(*((1000, 30000) if seed % 2 else (1, 4)), shape)
        else:
            feed[port.name] = np.full(shape, int("mask" in port.name))
    return feed


def measure(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    feeds = [inputs(session, seed) for seed in range(SEEDS)]
    expected = [session.run(None, feed)[0] for feed in feeds]
    for precision in ("f32", "bf16"):
        try:
            compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": precision})
        except RuntimeError as error:
            print(f"{path.name:32} {precision:5} does not compile: {str(error).strip().splitlines()[-1]}")
            continue
        errors = [
            np.linalg.norm(compiled(feed)[0] - right) / np.linalg.norm(right)
            for feed, right in zip(feeds, expected, strict=True)
        ]
        print(f"{path.name:32} {precision:5} median {np.median(errors):.2g}, largest {max(errors):.2g}")


if __name__ == "__main__":
    print("OpenVINO", openvino.get_version(), "ONNX Runtime", onnxruntime.__version__)
    with tempfile.TemporaryDirectory() as scratch:
        for model in [*quantized_models(Path(scratch)), *map(Path, sys.argv[1:])]:
            measure(model)
