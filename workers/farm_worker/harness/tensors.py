"""Between OpenVINO's tensors and numpy's arrays. numpy has no bf16, so that travels as f32."""

from __future__ import annotations

from typing import Any

import numpy as np

DTYPES = {
    "boolean": "bool",
    "bf16": "float32",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    "string": "str",
}
"""numpy's name for each of OpenVINO's element types that it can hold."""


def values_of(tensor: Any) -> Any:
    """Shares the tensor's memory where it can."""
    kind = tensor.element_type.get_type_name()
    if not tensor.size:
        return np.zeros(list(tensor.shape), DTYPES.get(kind, "uint8"))
    if kind == "string":
        return tensor.str_data
    if kind == "bf16":
        return np.asarray(tensor.data.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
    return tensor.data


def tensor_of(api: Any, values: Any, element_type: Any) -> Any:
    kind = element_type.get_type_name()
    if kind == "string":
        return api.Tensor(values)
    tensor = api.Tensor(element_type, api.Shape(list(values.shape)))
    if values.size and kind == "bf16":
        tensor.data.view(np.uint16)[...] = values.view(np.uint32) >> np.uint32(16)
    elif values.size:
        tensor.data[...] = values
    return tensor
