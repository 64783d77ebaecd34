"""Computes the outputs that a job's cells are compared with, from the same inputs as theirs."""

from __future__ import annotations

import importlib
import mmap
import re
from typing import Any

import numpy as np

from .arrays import expected_outputs, inputs_for, save_outputs
from .comparison import ComparedOutput, note_outputs
from .model import Runner, results_of
from .observer import Observer
from .ports import Port, reshaped, shapes_asked
from .redirection import PRECISION
from .request import Obstacle

_ONNX_DTYPES = {"float": "float32", "double": "float64", "string": "str"}
_ONNX_QUANTIZED = re.compile(rb"uantizeLinear|QLinear(?:Conv|MatMul)|(?:MatMul|Conv)Integer|MatMulNBits")


def run_reference(observer: Observer) -> None:
    # Whatever precision the cells ask for, their reference is exact.
    request = observer.request = observer.request._replace(precision=None)
    method = request.repro["method"]
    results = _by_onnxruntime(observer) if method == "onnxruntime" else _by_openvino(observer, method)
    observer.journal.enter("compare")
    names = [result.names for result in results]
    save_outputs(request.reference, names, [result.values for result in results])
    note_outputs(observer.journal, results, expected_outputs(request, names))


def _by_openvino(observer: Observer, method: str) -> list[ComparedOutput]:
    runner = Runner(observer)
    model = runner.read(observer.request.repro["model"])
    observer.journal.enter("inputs")
    feed = runner.inputs(model)
    if method == "cpu":
        return runner.infer(model, runner.compile(model, {PRECISION: "f32"}), feed)
    inputs = runner.tensors(model, feed)
    with observer.journal.during("infer"):
        outputs = [
            runner.api.Tensor(port.element_type, port.shape if port.partial_shape.is_static else [0])
            for port in model.outputs
        ]
        evaluated = model.evaluate(outputs, inputs)
    if not evaluated:
        raise Obstacle("Model.evaluate cannot compute this model")
    return results_of(model, outputs)


def _by_onnxruntime(observer: Observer) -> list[ComparedOutput]:
    request, journal = observer.request, observer.journal
    path = request.path(request.repro["model"])
    with journal.during("import"):
        runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    # Its optimizer is one more thing that could be wrong.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    with journal.during("read"):
        session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    with open(path, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        journal.note(quantized=bool(_ONNX_QUANTIZED.search(content)))
    journal.enter("inputs")
    ports = [_port(one) for one in session.get_inputs()]
    feed = inputs_for(request, reshaped(ports, shapes_asked(request.shape, ports)))
    with journal.during("infer"):
        outputs = session.run(None, {port.names[0]: values for port, values in zip(ports, feed)})
    if not all(isinstance(values, np.ndarray) for values in outputs):
        raise Obstacle("the model has an output that is not a tensor")
    arrays = [values.astype(str) if values.dtype == object else values for values in outputs]
    return [
        ComparedOutput((one.name,), values.dtype.name, values)
        for one, values in zip(session.get_outputs(), arrays)
    ]


def _port(argument: Any) -> Port:
    kind = re.sub(r"^tensor\((\w+)\)$", r"\1", argument.type)
    shape = tuple((size, size) if isinstance(size, int) else (0, None) for size in argument.shape)
    return Port((argument.name,), _ONNX_DTYPES.get(kind, kind), shape)
