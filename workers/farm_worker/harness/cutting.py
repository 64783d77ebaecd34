"""Describes a model, or saves a part of it as IR with the tensors that the part really received."""

from __future__ import annotations

import importlib
import os
import re
from typing import Any, Collection, Tuple

from .arrays import given_inputs, save_arrays
from .graphs import NumberedGraph, count_operations
from .made_up import InputSet
from .model_runner import Runner, names_of, ports_of
from .observer import Observer
from .ports import is_static
from .request import Obstacle, Request

STEM = "farm-cut"
Key = Tuple[str, int]


def run_cut(observer: Observer) -> None:
    request, journal = observer.request, observer.journal
    runner = Runner(observer)
    model = runner.read(request.repro["model"])
    facts: dict[str, Any] = {"operations": count_operations(model)}
    if request.repro["cut"] is None:
        journal.note(
            graph={**facts, "inputs": _inputs(request, model), "nodes": NumberedGraph(model).described()}
        )
        return
    try:
        part = _Surgery(runner, model, **request.repro["cut"]).save(request)
    except RuntimeError as error:
        raise Obstacle(f"the model cannot be cut there: {str(error).strip()}") from None
    journal.note(graph={"operations": count_operations(part)})


def _inputs(request: Request, model: Any) -> list[dict[str, Any]]:
    ports = ports_of(model)
    sizes = {number: values.shape for number, values in given_inputs(request, ports).items()}
    if request.input_set:
        sizes.update((one.place, one.shape) for one in InputSet.from_json(request.input_set).inputs)
    return [
        {
            "name": port.names[0] if port.names else None,
            "static": is_static(port.shape),
            "sizes": sizes[number] if number in sizes else None if port.shape is None else port.sizes(),
        }
        for number, port in enumerate(ports)
    ]


class _Surgery:
    def __init__(self, runner: Runner, model: Any, kept: Collection[int], bypassed: Collection[int]) -> None:
        self._runner, self._model = runner, model
        self._graph = NumberedGraph(model)
        self._kept, self._bypassed = set(kept), set(bypassed)
        self._nodes = [self._graph.nodes[place] for place in sorted(kept)]
        self._op: Any = getattr(runner.api, "op", None) or importlib.import_module("openvino.runtime.op")

    def save(self, request: Request) -> Any:
        graph = self._graph
        wires = [
            (port, self._source(port.get_source_output()))
            for node in self._nodes
            for port in node.inputs()
            if graph.place(port.get_source_output()) is not None
        ]
        outputs = self._outputs({graph.place(source) for _, source in wires})
        entering = {_key(source): source for _, source in wires if graph.place(source) not in self._kept}
        try:
            values = self._real_values(entering)
        except (Obstacle, RuntimeError):
            if request.repro["needs_inputs"]:
                raise
            values = {}
        entries = {key: self._entry(tensor, values.get(key)) for key, tensor in entering.items()}
        for port, source in wires:
            port.replace_source_output(entries[_key(source)].output(0) if _key(source) in entries else source)
        fed = {key: node for key, node in entries.items() if node.get_type_name() == "Parameter"}
        part = self._runner.api.Model(outputs, list(fed.values()), "reduced")
        for port, title in zip([*part.inputs, *part.outputs], map(_title, [*part.inputs, *outputs])):
            if not port.get_names():
                port.get_tensor().set_names({title})
        stem = os.path.join(os.path.dirname(request.reference), STEM)
        if values and fed:
            save_arrays(f"{stem}.npz", [names_of(port) for port in part.inputs], [values[key] for key in fed])
        self._runner.api.serialize(part, f"{stem}.xml", f"{stem}.bin")
        return part

    def _source(self, tensor: Any) -> Any:
        while self._graph.place(tensor) in self._bypassed:
            tensor = self._graph.stand_in(tensor.get_node())
        return tensor

    def _outputs(self, read: Collection[int | None]) -> list[Any]:
        """The model's own, and the loose ends. Any other would keep its producer from being fused."""
        own = {_key(result.input_value(0)) for result in self._model.get_results()}
        outputs = []
        for node in self._nodes:
            used = [one for one in node.outputs() if one.get_target_inputs()] or node.outputs()
            outputs += [one for one in used if _key(one) in own or self._graph.place(one) not in read]
        return outputs

    def _real_values(self, tensors: dict[Key, Any]) -> dict[Key, Any]:
        """Runs only what lies before the part, so that the failure itself cannot get in the way."""
        runner, parameters = self._runner, self._model.get_parameters()
        feeds = runner.feeds(self._model)
        feed = feeds.values(feeds.first_set())
        values = {_key(parameter.output(0)): array for parameter, array in zip(parameters, feed)}
        if inner := {key: tensor for key, tensor in tensors.items() if key not in values}:
            values.update(zip(inner, runner.values_of(self._model, feed, list(inner.values()))))
        return values

    def _entry(self, tensor: Any, values: Any) -> Any:
        node = tensor.get_node()
        if node.get_type_name() == "Parameter":
            return node
        if values is not None and self._graph.is_about_shapes(tensor):
            # As an input, it would make every shape after it dynamic.
            shape = self._runner.api.Shape(list(values.shape))
            return self._op.Constant(tensor.get_element_type(), shape, values.ravel().tolist())
        parameter = self._op.Parameter(tensor.get_element_type(), tensor.get_partial_shape())
        parameter.set_friendly_name(_title(tensor))
        return parameter


def _key(tensor: Any) -> Key:
    return tensor.get_node().get_name(), tensor.get_index()


def _title(tensor: Any) -> str:
    name = re.sub(r"[^\w.:-]", "_", tensor.get_node().get_friendly_name())
    return f"{name}.{tensor.get_index()}" if tensor.get_index() else name
