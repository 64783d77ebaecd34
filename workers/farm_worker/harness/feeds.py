"""Chooses the sets of inputs for a model, and puts made-up values together with the job's own."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from .arrays import given_inputs
from .dataflow import Dataflow
from .input_uses import use_of
from .made_up import TYPICAL, InputSet, OpenInput, input_set
from .ports import Port
from .request import Obstacle, Request

Sizes = Sequence[Sequence[int]]


class Feeds:
    def __init__(
        self, request: Request, ports: Sequence[Port], dataflow: Callable[[Sizes], Dataflow]
    ) -> None:
        """`dataflow` reads the model's graph, for inputs of the given sizes."""
        self._request, self._ports, self._dataflow = request, ports, dataflow
        self._given = given_inputs(request, ports)
        self._missing = [number for number in range(len(ports)) if number not in self._given]
        if self._missing and self._given and request.expect and not request.expects_reference:
            raise Obstacle(
                f"`inputs` ({request.inputs}) lacks the input {ports[self._missing[0]].title}. "
                "With `expect`, give every input: made-up values would not lead to those outputs"
            )

    def open_inputs(self) -> list[OpenInput]:
        if not self._missing:
            return []
        ports, given = self._ports, self._given
        # Some frontends list a model's inputs in an order that differs between releases.
        ordered = self._request.repro["model"].lower().endswith((".xml", ".onnx"))
        order = sorted(range(len(ports)), key=lambda number: () if ordered else ports[number].names)
        flow = self._dataflow(
            [given[n].shape if n in given else port.sizes() for n, port in enumerate(ports)]
        )
        return [OpenInput(n, ports[n], order.index(n), use_of(flow, flow.inputs[n])) for n in self._missing]

    def first_set(self) -> InputSet:
        """The set to use where no reference has chosen any."""
        if self._request.input_set:
            return InputSet.from_json(self._request.input_set)
        return input_set(TYPICAL, self.open_inputs())

    def values(self, chosen: InputSet) -> list[Any]:
        """For every input of the model, in order."""
        places: dict[str | None, int] = {name: n for n, port in enumerate(self._ports) for name in port.names}
        arrays = {places.get(one.name, one.place): one.values() for one in chosen.inputs}
        arrays.update(self._given)
        if set(arrays) != set(range(len(self._ports))):
            raise Obstacle("this build finds other inputs in the model than the reference did. Give `inputs`")
        return [arrays[number] for number in range(len(self._ports))]
