"""What a model does with an input's values, which decides what values farm may make up for it. Pure.

The tables hold the names of operations in both OpenVINO and ONNX.
"""

from __future__ import annotations

from typing import NamedTuple

from .dataflow import Dataflow, Operation, Tensor


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MOVES_FIRST_INPUT = _names(
    "Convert ConvertLike Cast CastLike Identity Reshape Flatten Squeeze Unsqueeze Transpose Slice "
    "StridedSlice Split VariadicSplit Tile Broadcast Expand Gather GatherElements GatherND"
)
_ARITHMETIC = _names(
    "Add Subtract Sub Multiply Mul Divide Div Mod FloorMod Power Pow Negative Neg Abs Sum MatMul CumSum "
    "ReduceSum ReduceProd SquaredDifference BitShift BitwiseLeftShift BitwiseRightShift"
)
_TAKES_ANY_INTEGERS = _ARITHMETIC - {"CumSum", "ReduceSum", "ReduceProd"} | _names(
    "Maximum Max Minimum Min Concat Select Where Einsum Equal NotEqual Less LessEqual LessOrEqual Greater "
    "GreaterEqual GreaterOrEqual LogicalAnd And LogicalOr Or LogicalXor Xor BitwiseAnd BitwiseOr BitwiseXor "
    "MatMulInteger ConvInteger"
)
_GIVES_OTHER_VALUES = _names(
    "ShapeOf Shape Size ArgMax ArgMin NonZero Equal NotEqual Less LessEqual LessOrEqual Greater "
    "GreaterEqual GreaterOrEqual"
)
"""The range of their results does not depend on the values that they read."""
_CONTROLLED_BY_ALL = _names("Range ConstantOfShape RandomUniform Eye Loop TensorIterator Scan If")
_CONTROLLED_BY_FLOATS = _names(
    "Interpolate Resize Upsample NonMaxSuppression ROIAlign RoiAlign ROIPooling MaxRoiPool PSROIPooling "
    "Proposal DetectionOutput FakeQuantize FakeConvert QuantizeLinear DequantizeLinear QLinearConv "
    "QLinearMatMul Clip Dropout"
)
"""Their inputs after the first are scales, boxes, bounds or thresholds."""
_LOSSES = _names("SoftmaxCrossEntropyLoss NegativeLogLikelihoodLoss")
_INDEXED_ALONG_AN_AXIS = _names(
    "Gather GatherElements Scatter ScatterUpdate ScatterElements ScatterElementsUpdate"
)
_INDEXED_BY_ROWS = _names("GatherND ScatterND ScatterNDUpdate")
_EMBEDDINGS = _names(
    "EmbeddingBagOffsetsSum EmbeddingBagOffsets EmbeddingBagPackedSum EmbeddingBagPacked EmbeddingSegmentsSum"
)
_INDEXED = _LOSSES | _INDEXED_ALONG_AN_AXIS | _INDEXED_BY_ROWS | _EMBEDDINGS
_SUBTRACTIONS = _names("Subtract Sub Negative Neg")
_DIVISIONS = _names("Divide Div Mod FloorMod")
_EXPONENTS = _names("Power Pow BitShift BitwiseLeftShift BitwiseRightShift")
_PARTIAL = _DIVISIONS | _names("Log Sqrt Power Pow Acos Asin Acosh Atanh BatchNormInference Inverse")
"""Some finite values rightly make them give NaN."""


class Use(NamedTuple):
    table: int | None = None
    """For an index, the size of the smallest table that it points into."""
    from_the_end: bool = False
    """For an index: every operation that reads it defines negative indices."""
    divisor: bool = False
    arithmetic: bool = False
    """Integers are computed with, so large ones could overflow."""
    scale: bool = False
    """Floats go unchanged to a setting such as a scale, which should be positive."""
    risks: tuple[str, ...] = ()
    """Why made-up values may be invalid. See `Risk` in farm.records.inputs."""


def use_of(flow: Dataflow, tensor: Tensor) -> Use:
    direct = {(id(operation), port) for operation, port in flow.readers(tensor, _moves)}
    tables, risks = [], set()
    from_the_end, divisor, arithmetic, scale = True, False, False, False
    for operation, port in flow.readers(tensor, _carries):
        kind, floating = operation.type, operation.inputs[port].floating
        unchanged = (id(operation), port) in direct and not tensor.floating
        arithmetic |= kind in _ARITHMETIC and not floating
        if kind in _INDEXED and port == 1:
            size = _table_size(operation) if unchanged else None
            tables += [size] if size else []
            # Out of range, OpenVINO's Gather gives zeros. The other operations may do anything.
            risks |= set() if size else {"control" if kind == "Gather" else "index"}
            from_the_end &= kind == "Gather"
        elif kind in _DIVISIONS and port == 1 and not floating:
            divisor = True
            risks |= set() if unchanged else {"control"}
        elif _controls(operation, port):
            risks.add("control")
            scale |= floating and (id(operation), port) in direct
        elif kind in _SUBTRACTIONS and operation.inputs[port].integers.startswith("u"):
            risks.add("overflow")
        elif kind in _PARTIAL and floating:
            risks.add("domain")
    for operation, _ in flow.readers(tensor, _carries_unbounded):
        if operation.type in ("Convert", "Cast") and operation.outputs[0].integers not in ("", "i32", "i64"):
            # Typical integers fit any type. Floats may be negative, or be multiplied on the way.
            risks.add("overflow" if operation.inputs[0].floating else "control")
    table = min(tables, default=None)
    return Use(table, from_the_end and bool(tables), divisor, arithmetic, scale, tuple(sorted(risks)))


def _moves(operation: Operation, port: int) -> bool:
    """Whether the values come out as they went in."""
    if operation.type in ("Select", "Where"):
        return port > 0
    return operation.type == "Concat" or (operation.type in _MOVES_FIRST_INPUT and port == 0)


def _carries(operation: Operation, port: int) -> bool:
    """Whether the range of the values matters to the operations after this one."""
    if operation.type in _GIVES_OTHER_VALUES or operation.type == "TopK":
        return False
    return not (operation.type in _INDEXED and port == 1)


def _carries_unbounded(operation: Operation, port: int) -> bool:
    return operation.type not in ("Clamp", "Clip", "FakeQuantize") and _carries(operation, port)


def _controls(operation: Operation, port: int) -> bool:
    """Whether the port is a size, an axis or another setting, and not data."""
    kind = operation.type
    if kind in _CONTROLLED_BY_ALL:
        return kind == "Range" or not operation.inputs[port].floating
    if operation.inputs[port].floating:
        return port > 0 and kind in _CONTROLLED_BY_FLOATS
    if kind in _EXPONENTS:
        return port == 1
    updates = kind.startswith("Scatter") and port == 2
    return port > 0 and kind not in _TAKES_ANY_INTEGERS and not updates


def _table_size(operation: Operation) -> int | None:
    sizes, indices = operation.inputs[0].sizes, operation.inputs[1].sizes
    if not sizes:
        return None
    if operation.type in _INDEXED_BY_ROWS:
        # Which of the leading axes a row addresses depends on `batch_dims`, so take the smallest.
        addressed = sizes[: indices[-1] + len(indices) - 1] if indices and indices[-1] else sizes
        return min(size or 0 for size in addressed)
    axis = 1 if operation.type in _LOSSES else 0 if operation.type in _EMBEDDINGS else operation.axis
    return sizes[axis] if axis is not None and -len(sizes) <= axis < len(sizes) else None
