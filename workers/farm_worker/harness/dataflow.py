"""A model's operations as plain records, read from OpenVINO or from ONNX, to follow where values go."""

from __future__ import annotations

import contextlib
import importlib
import re
from collections import defaultdict
from typing import Any, Callable, Hashable, Iterable, Iterator, Mapping, NamedTuple, Sequence


class Tensor(NamedTuple):
    key: Hashable
    floating: bool
    """False if its type is not known."""
    sizes: tuple[int | None, ...] | None
    """None stands for an open size, or an open rank."""
    integers: str = ""
    """For integers, their type as OpenVINO spells it, such as `u8`."""


class Operation(NamedTuple):
    type: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    axis: int | None = None
    """For a Gather or a Scatter, the axis that its indices run along."""


class Dataflow:
    def __init__(self, inputs: Sequence[Tensor], operations: Iterable[Operation]) -> None:
        self.inputs = inputs
        self._readers: dict[Hashable, list[tuple[Operation, int]]] = defaultdict(list)
        for operation in operations:
            for port, tensor in enumerate(operation.inputs):
                self._readers[tensor.key].append((operation, port))

    def readers(
        self, start: Tensor, passes: Callable[[Operation, int], bool]
    ) -> Iterator[tuple[Operation, int]]:
        """Each operation that a tensor reaches, with the port. Goes on past those that `passes` accepts."""
        seen, waiting = {start.key}, [start.key]
        while waiting:
            for operation, port in self._readers[waiting.pop()]:
                yield operation, port
                if passes(operation, port):
                    new = [tensor.key for tensor in operation.outputs if tensor.key not in seen]
                    seen.update(new)
                    waiting += new


def openvino_dataflow(model: Any) -> Dataflow:
    operations = [
        Operation(
            node.get_type_name(),
            tuple(map(openvino_tensor, node.input_values())),
            tuple(map(openvino_tensor, node.outputs())),
            openvino_axis(node),
        )
        for node in model.get_ordered_ops()
        if node.get_input_size()
    ]
    return Dataflow([openvino_tensor(port) for port in model.inputs], operations)


def openvino_tensor(output: Any) -> Tensor:
    shape, sizes = output.get_partial_shape(), None
    if shape.rank.is_static:
        sizes = tuple(size.get_length() if size.is_static else None for size in shape)
    kind, key = output.get_element_type().get_type_name(), (output.get_node().get_name(), output.get_index())
    return Tensor(key, kind.startswith(("f", "bf")), sizes, kind if re.fullmatch(r"[iu]\d+", kind) else "")


def openvino_axis(node: Any) -> int | None:
    kind = node.get_type_name()
    if kind == "GatherElements":
        return int(node.get_attributes()["axis"])
    if kind in ("Gather", "ScatterUpdate", "ScatterElementsUpdate"):
        source = node.input_values()[-1].get_node()
        # Only a Constant has this method.
        with contextlib.suppress(AttributeError):
            return int(source.get_vector()[0])
    return None


def onnx_dataflow(path: str, sizes: Mapping[str, Sequence[int]]) -> Dataflow:
    """Takes the sizes of each input, in order, so that the sizes of other tensors can be worked out."""
    onnx = importlib.import_module("onnx")
    model = onnx.load(path, load_external_data=False)
    for weights in model.graph.initializer:
        if len(weights.dims) > 1:
            # Shape inference copies the model, and does not need these.
            weights.ClearField("raw_data")
    for value in model.graph.input:
        for dimension, size in zip(value.type.tensor_type.shape.dim, sizes.get(value.name, ())):
            dimension.dim_value = size
    with contextlib.suppress(Exception):
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    graph = model.graph
    floats = {number for name, number in onnx.TensorProto.DataType.items() if "FLOAT" in name}
    spellings = ((re.fullmatch(r"(U?)INT(\d+)", name), n) for name, n in onnx.TensorProto.DataType.items())
    integers = {number: (match[1] or "i").lower() + match[2] for match, number in spellings if match}
    floats.add(onnx.TensorProto.DOUBLE)
    known = {
        one.name: Tensor(one.name, one.data_type in floats, tuple(one.dims)) for one in graph.initializer
    }
    for value in (*graph.input, *graph.value_info, *graph.output):
        kind = value.type.tensor_type
        own = tuple(size.dim_value or None for size in kind.shape.dim) if kind.HasField("shape") else None
        known[value.name] = Tensor(
            value.name, kind.elem_type in floats, own, integers.get(kind.elem_type, "")
        )

    def tensors(names: Iterable[str]) -> tuple[Tensor, ...]:
        return tuple(known.get(name, Tensor(name, False, None)) for name in names)

    operations = [
        Operation(
            node.op_type,
            tensors([*node.input, *_read_by_subgraphs(node)]),
            tensors(filter(None, node.output)),
            next((attribute.i for attribute in node.attribute if attribute.name == "axis"), 0),
        )
        for node in graph.node
    ]
    return Dataflow(tensors(sizes), operations)


def _read_by_subgraphs(node: Any) -> Iterator[str]:
    """The body of an ONNX If or Loop may read any tensor of the graph around it."""
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from inner.input
            yield from _read_by_subgraphs(inner)
