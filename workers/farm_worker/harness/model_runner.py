"""Compiles a model for the cell's device, runs it, and measures its outputs."""

from __future__ import annotations

import contextlib
import importlib
import os
import time
from typing import Any, Callable, Mapping, Sequence

from .comparison import ComparedOutput
from .dataflow import Dataflow, openvino_dataflow
from .feeds import Feeds, Sizes
from .hooks import install_hooks
from .memory import sample_repetitions
from .observer import Observer
from .ports import Port, Shape, is_static, shapes_asked, shared_out
from .request import Obstacle
from .tensors import DTYPES, tensor_of, values_of

_LOW_PRECISION = ("i8", "u8", "i4", "u4", "nf4")
_FLOATS = ("f32", "f16", "bf16")
_BURST_SECONDS = 0.05
_LONGEST_BURST = 500


class Runner:
    """The steps that the harness takes with a model, in the spelling that every release accepts."""

    def __init__(self, observer: Observer) -> None:
        self._request, self._journal = observer.request, observer.journal
        install_hooks(observer)
        with self._journal.during("import"):
            self.api: Any = importlib.import_module("openvino")
            if not hasattr(self.api, "Core"):
                self.api = importlib.import_module("openvino.runtime")
            self._core = self.api.Core()

    def read(self, name: str) -> Any:
        path = self._request.path(name)
        if not os.path.exists(path):
            raise Obstacle(f"{name} is not among the job's files")
        model = self._core.read_model(path)
        self._journal.note(shape=shared_out(self._request.shape, ports_of(model)))
        self.reshape(model, shapes_asked(self._request.shape, ports_of(model)))
        self.note_quantization(model)
        return model

    def reshape(self, model: Any, shapes: Mapping[int, Shape]) -> None:
        if not shapes:
            return
        try:
            with self._journal.during("reshape"):
                self._reshape(model, shapes)
        except RuntimeError as error:
            raise Obstacle(f"the model does not take `shape` {self._request.shape}: {_gist(error)}") from None

    def note_quantization(self, model: Any) -> None:
        self._journal.note(quantized=any(map(_quantizes, model.get_ops())))

    def feeds(self, model: Any) -> Feeds:
        def dataflow(sizes: Sizes) -> Dataflow:
            if not all(is_static(port.shape) for port in ports_of(model)):
                with contextlib.suppress(RuntimeError):
                    return openvino_dataflow(self._with_sizes(model, sizes))
            return openvino_dataflow(model)

        return Feeds(self._request, ports_of(model), dataflow)

    def output_names(self, model: Any) -> list[tuple[str, ...]]:
        return [names_of(output) for output in model.outputs]

    def compile(self, model: Any, config: Mapping[str, str] | None = None) -> Any:
        return self._core.compile_model(model, self._request.plugin, dict(config or {}))

    def finish(self) -> None:
        """Call it while the models are alive: releasing them is part of the exit."""
        if self._request.virtual and self._request.compile_only:
            # Nothing that comes after compiling counts there, teardown included.
            self._journal.end(stopped=True)
        self._journal.enter("exit")

    def tensors(self, model: Any, feed: Sequence[Any]) -> list[Any]:
        return [tensor_of(self.api, values, port.element_type) for values, port in zip(feed, model.inputs)]

    def infer(self, model: Any, compiled: Any, feed: Sequence[Any]) -> list[ComparedOutput]:
        try:
            request = self._inference(model, compiled, feed)()
        except RuntimeError:
            self.check_that_it_takes(model, feed)
            raise
        return results_of(model, request.output_tensors)

    def values_of(self, model: Any, feed: Sequence[Any], tensors: Sequence[Any]) -> list[Any]:
        """Of tensors inside the model. Runs only the operations before them."""
        before = self.api.Model(list(tensors), model.get_parameters(), "before").clone()
        return [result.values for result in self.infer(before, self.compile(before), feed)]

    def finish_after_leak_check(self, model: Any, compiled: Any, feed: Sequence[Any]) -> None:
        if self._request.leak:
            self._journal.enter("run")
            infer = in_bursts(self._inference(model, compiled, feed))

            def repeat() -> None:
                infer()
                self._inference(model, self.compile(model), feed)()

            sample_repetitions(self._journal, repeat, self._request.timeout)
        self.finish()

    def _inference(self, model: Any, compiled: Any, feed: Sequence[Any]) -> Callable[[], Any]:
        tensors = dict(enumerate(self.tensors(model, feed)))
        with self._journal.during("infer"):
            request = compiled.create_infer_request()

        def infer() -> Any:
            request.infer(tensors)
            return request

        return infer

    def _reshape(self, model: Any, shapes: Mapping[int, Shape]) -> None:
        def partial(shape: Shape) -> Any:
            bounds = [(low, -1 if high is None else high) for low, high in shape]
            return self.api.PartialShape([self.api.Dimension(*pair) for pair in bounds])

        model.reshape({model.inputs[number]: partial(shape) for number, shape in shapes.items()})

    def _with_sizes(self, model: Any, sizes: Sizes) -> Any:
        fixed = model.clone()
        self._reshape(fixed, {number: tuple(zip(own, own)) for number, own in enumerate(sizes)})
        return fixed

    def check_that_it_takes(self, model: Any, feed: Sequence[Any]) -> None:
        """Sizes that fit each open dimension may still not fit each other, and that is no bug."""
        if all(is_static(port.shape) for port in ports_of(model)):
            return
        sizes = [values.shape for values in feed]
        try:
            self._with_sizes(model, sizes)
        except RuntimeError as error:
            raise Obstacle(
                f"the model does not take inputs of shape {', '.join(str(list(own)) for own in sizes)}: "
                f"{_gist(error)}. Give the job a `shape` or `inputs` that it does"
            ) from None


def in_bursts(infer: Callable[[], Any]) -> Callable[[], None]:
    """Many quick inferences at a time, so that a small leak in each adds up."""
    started = time.monotonic()
    infer()
    count = min(_LONGEST_BURST, 1 + int(_BURST_SECONDS / max(time.monotonic() - started, 1e-6)))

    def burst() -> None:
        for _ in range(count):
            infer()

    return burst


def names_of(port: Any) -> tuple[str, ...]:
    return tuple(sorted(port.get_names()))


def ports_of(model: Any) -> list[Port]:
    ports = []
    for port in model.inputs:
        kind, partial = port.element_type.get_type_name(), port.get_partial_shape()
        shape = None
        if partial.rank.is_static:
            bounds = [(one.get_min_length(), one.get_max_length()) for one in partial]
            shape = tuple((low, None if high < 0 else high) for low, high in bounds)
        ports.append(Port(names_of(port), DTYPES.get(kind, f"OpenVINO's {kind}"), shape))
    return ports


def results_of(model: Any, tensors: Sequence[Any]) -> list[ComparedOutput]:
    results = []
    for output, tensor in zip(model.outputs, tensors):
        values = values_of(tensor).copy()
        dtype = "bfloat16" if tensor.element_type.get_type_name() == "bf16" else values.dtype.name
        results.append(ComparedOutput(names_of(output), dtype, values))
    return results


def _quantizes(node: Any) -> bool:
    kind = node.get_type_name()
    if kind != "Convert":
        return kind in ("FakeQuantize", "FakeConvert")
    source, target = node.input_value(0), node.get_output_element_type(0).get_type_name()
    if source.get_element_type().get_type_name() not in _LOW_PRECISION:
        return False
    producer = source.get_node()
    if producer.get_type_name() == "Convert":
        # Floats that were rounded to 8 bits and are now computed with, as after DynamicQuantizeLinear.
        return producer.input_value(0).get_element_type().get_type_name() in _FLOATS
    # Compressed weights: the CPU quantizes the activations that meet them.
    return bool(producer.get_type_name() == "Constant" and len(source.get_shape()) > 1 and target in _FLOATS)


def _gist(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2].rstrip(".")
