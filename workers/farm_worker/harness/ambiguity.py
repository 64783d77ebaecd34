"""Finds the outputs that have more than one right answer: those after a random operation, or after a tie."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Sequence

import numpy as np

from .dataflow import openvino_axis, openvino_dataflow, openvino_tensor

Compute = Callable[[Sequence[Any]], Sequence[Any]]
"""Gives the values that tensors inside the model have."""

_RANDOM = ("RandomUniform", "Multinomial", "RandomPoisson")
_SCATTERS = ("ScatterUpdate", "ScatterNDUpdate", "ScatterElementsUpdate")
_SCORES = {
    "TopK": 0,
    "MaxPool": 0,
    "AdaptiveMaxPool": 0,
    "NonMaxSuppression": 1,
    "NMSRotated": 1,
    "MatrixNms": 1,
    "MulticlassNms": 1,
    "DetectionOutput": 1,
    "Proposal": 0,
    "GenerateProposals": 3,
}
"""The operations that choose by a score, with the port at which they read it."""
_VALUES_THEN_INDICES = ("TopK", "MaxPool", "AdaptiveMaxPool")
_RESHAPES = ("Result", "Convert", "Reshape", "Squeeze", "Unsqueeze", "Transpose")


def random_outputs(model: Any, *, trust_seeds: bool) -> set[int]:
    """With `trust_seeds`, an operation that has a seed counts as having one right answer."""
    sources = [
        node.output(0)
        for node in model.get_ops()
        if node.get_type_name() in _RANDOM and not (trust_seeds and _is_seeded(node))
    ]
    return set().union(*_outputs_after(model, sources))


def tied_outputs(model: Any, compute: Compute, margin: float) -> dict[int, float]:
    """By output, the share of its values that ties leave open. Scores within `margin` of each other tie."""
    choices = [(node, tensor) for node in model.get_ordered_ops() for tensor in _chosen(node)]
    if not choices:
        return {}
    read = compute([node.input_value(_SCORES.get(node.get_type_name(), 1)) for node, _ in choices])
    chosen = [tensor for _, tensor in choices]
    shares: dict[int, float] = {}
    reach = zip(_outputs_after(model, chosen), _outputs_after(model, chosen, only_through=_RESHAPES))
    for (node, _), values, (outputs, unchanged) in zip(choices, read, reach):
        if share := _tied_share(node, values, margin):
            for number in outputs:
                shares[number] = max(shares.get(number, 0), share if number in unchanged else 1.0)
    return shares


def _is_seeded(node: Any) -> bool:
    return any(node.get_attributes().get(name) for name in ("global_seed", "op_seed"))


def _chosen(node: Any) -> list[Any]:
    """The node's outputs that a tie would leave open, if anything reads them."""
    kind = node.get_type_name()
    if kind not in _SCORES and kind not in _SCATTERS:
        return []
    if kind in _SCATTERS and node.get_attributes().get("reduction", "none") != "none":
        return []
    return [one for one in node.outputs()[kind in _VALUES_THEN_INDICES :] if one.get_target_inputs()]


def _outputs_after(
    model: Any, tensors: Sequence[Any], only_through: Sequence[str] = ()
) -> Iterator[set[int]]:
    """For each tensor, the model's outputs that depend on its values."""
    if not tensors:
        return
    flow = openvino_dataflow(model)
    results = {openvino_tensor(one.output(0)).key: n for n, one in enumerate(model.get_results())}
    for tensor in tensors:
        readers = flow.readers(
            openvino_tensor(tensor),
            lambda operation, _: (
                operation.type in only_through if only_through else operation.type != "ShapeOf"
            ),
        )
        yield {results[operation.outputs[0].key] for operation, _ in readers if operation.type == "Result"}


def _tied_share(node: Any, values: Any, margin: float) -> float:
    kind = node.get_type_name()
    if not values.size or not values.ndim:
        return 0
    if kind == "TopK":
        return _tied_ranks(node, values, margin if values.dtype.kind == "f" else 0)
    if kind in _SCATTERS:
        return float(_writes_twice(node, values))
    ordered = np.sort(values.astype(np.float64), axis=None)
    return float(np.any(np.diff(ordered) <= margin * np.abs(ordered[1:])))


def _tied_ranks(node: Any, scores: Any, margin: float) -> float:
    attributes = node.get_attributes()
    axis = attributes["axis"]
    sizes = openvino_tensor(node.output(1)).sizes
    kept = (sizes and sizes[axis]) or scores.shape[axis]
    if attributes.get("sort") == "none" and kept > 1:
        return 1
    ordered = np.sort(np.moveaxis(scores.astype(np.float64), axis, -1))
    ordered = (ordered[..., ::-1] if attributes["mode"] == "max" else ordered)[..., : kept + 1]
    size = np.abs(np.where(np.isfinite(ordered), ordered, 0)).max(axis=-1, keepdims=True)
    close = (ordered[..., 1:] == ordered[..., :-1]) | (np.abs(np.diff(ordered)) <= margin * size)
    if attributes.get("sort") != "value" and kept > 1:
        # Sorted by index, one other choice moves all the rest.
        return float(close[..., kept - 1 :].any(axis=-1).mean())
    never = np.zeros((*close.shape[:-1], 1), bool)
    tied = np.concatenate([close, never], axis=-1) | np.concatenate([never, close], axis=-1)
    return float(tied[..., :kept].mean())


def _writes_twice(node: Any, indices: Any) -> bool:
    kind, sizes = node.get_type_name(), openvino_tensor(node.input_value(0)).sizes
    if kind == "ScatterNDUpdate":
        rows = indices.reshape(-1, indices.shape[-1])
        return len(np.unique(rows, axis=0)) < len(rows)
    axis = openvino_axis(node)
    if axis is None:
        return True
    indices = np.where(indices < 0, indices + ((sizes and sizes[axis]) or 0), indices)
    along = axis if kind == "ScatterElementsUpdate" else None
    return bool(np.any(np.diff(np.sort(indices, axis=along), axis=along or 0) == 0))
