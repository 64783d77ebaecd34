"""One-layer models, which show whether a build works on a device at all."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from .comparison import compare
from .made_up import MadeUp
from .model_runner import Runner
from .observer import Observer

_LIMIT = 0.05
"""Relative L2 error. Far above the rounding of any precision, far below garbage."""


def run_controls(observer: Observer) -> None:
    request, journal = observer.request, observer.journal
    runner = Runner(observer)
    opset = getattr(runner.api, "opset8", None) or importlib.import_module("openvino.runtime.opset8")
    for layer in request.repro["layers"]:
        journal.note(layer=layer)
        data, parameter, node, expected = _LAYERS[layer](opset)
        model = runner.api.Model([node], [parameter], "control")
        compiled = runner.compile(model)
        if request.compile_only:
            continue
        facts = compare(runner.infer(model, compiled, [data])[0].values, expected)
        close = "error" in facts and facts["error"] <= _LIMIT * facts["norm"]
        with journal.during("compare"):
            if not close or facts["nans"] or facts["differing"]:
                raise ArithmeticError(f"a plain {layer} gives wrong values")
    runner.finish()


def _values(seed: int, *sizes: int) -> Any:
    return MadeUp(0, None, "float32", sizes, seed, "reals", (-1, 1)).values()


def _input(opset: Any, *sizes: int) -> tuple[Any, Any]:
    return _values(0, *sizes), opset.parameter(list(sizes), np.float32, name="x")


def _relu(opset: Any) -> tuple[Any, ...]:
    data, x = _input(opset, 1, 64)
    return data, x, opset.relu(x), np.maximum(data, 0)


def _matmul(opset: Any) -> tuple[Any, ...]:
    """Constant weights make it a fully connected layer, which is what real models have."""
    (data, x), weights = _input(opset, 1, 64), _values(1, 32, 64)
    return data, x, opset.matmul(x, opset.constant(weights), False, True), data @ weights.T


def _convolution(opset: Any) -> tuple[Any, ...]:
    (data, x), weights = _input(opset, 1, 16, 8, 8), _values(1, 16, 16, 3, 3)
    node = opset.convolution(x, opset.constant(weights), [1, 1], [0, 0], [0, 0], [1, 1])
    expected = sum(
        np.einsum("nchw,oc->nohw", data[:, :, row : row + 6, column : column + 6], weights[:, :, row, column])
        for row in range(3)
        for column in range(3)
    )
    return data, x, node, expected


_LAYERS = {"ReLU": _relu, "MatMul": _matmul, "Convolution": _convolution}
