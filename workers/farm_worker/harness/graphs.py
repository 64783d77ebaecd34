"""A model's operations by number, the same in every process that reads it with the same build."""

from __future__ import annotations

from typing import Any

NO_WORK = ("Parameter", "Constant", "Result")


class NumberedGraph:
    def __init__(self, model: Any) -> None:
        for node in model.get_ordered_ops():
            # A state cannot be cut in two, and a first inference sees only its initial value.
            if node.get_type_name() == "ReadValue" and node.get_input_size():
                for reader in node.output(0).get_target_inputs():
                    reader.replace_source_output(node.input_value(0))
        self.nodes: list[Any] = []
        """Those that depend on an input, each after its producers."""
        self._places = {parameter.get_name(): -1 for parameter in model.get_parameters()}
        self._about_shapes: set[str] = set()
        for node in model.get_ordered_ops():
            kind, sources = node.get_type_name(), self.sources(node)
            if sources and kind not in ("Result", "Assign", "ReadValue"):
                self._places[node.get_name()] = len(self.nodes)
                self.nodes.append(node)
                if kind == "ShapeOf" or all(map(self.is_about_shapes, sources)):
                    self._about_shapes.add(node.get_name())

    def place(self, tensor: Any) -> int | None:
        """Of its producer: -1 for an input, None for a constant."""
        return self._places.get(tensor.get_node().get_name())

    def sources(self, node: Any) -> list[Any]:
        return [tensor for tensor in node.input_values() if self.place(tensor) is not None]

    def is_about_shapes(self, tensor: Any) -> bool:
        return tensor.get_node().get_name() in self._about_shapes

    def stand_in(self, node: Any) -> Any:
        """The earliest input that is like its output, which for a residual block is the way around it."""
        if node.get_output_size() != 1:
            return None
        alike = [tensor for tensor in self.sources(node) if _form(tensor) == _form(node.output(0))]
        return min(alike, key=lambda tensor: self.place(tensor) or 0, default=None)

    def described(self) -> list[dict[str, Any]]:
        return [
            {
                "name": node.get_friendly_name(),
                "type": node.get_type_name(),
                "producers": [place for place in map(self.place, self.sources(node)) if place != -1],
                "passable": self.stand_in(node) is not None,
            }
            for node in self.nodes
        ]


def count_operations(model: Any) -> int:
    return sum(node.get_type_name() not in NO_WORK for node in model.get_ops())


def _form(tensor: Any) -> tuple[str, str]:
    return tensor.get_element_type().get_type_name(), str(tensor.get_partial_shape())
