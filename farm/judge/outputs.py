"""Whether a model's outputs are right."""

import math
from collections.abc import Sequence

from farm.job.wording import listing, quoted
from farm.records.matrix import Criteria
from farm.records.observation import Output, Witness
from farm.records.reasons import Code, Reason
from farm.records.verdicts import Kind

LIMITS = {"f32": 1e-4, "f16": 5e-3, "bf16": 2e-2}
"""Relative L2 error, by the precision that really ran."""
QUANTIZED_LIMIT = 0.1
SMALLEST_SCALE = 1e-2
"""Outputs near zero are measured against this size per element, or rounding alone would fail them."""


def wrong_output(outputs: Sequence[Output], witness: Witness, criteria: Criteria) -> tuple[Kind, str] | None:
    limited = [
        (output, limit) for output in outputs if (limit := _limit(output, witness, criteria)) is not None
    ]
    for output, _ in limited:
        nans = output.nans if output.expected_shape is None else output.unexpected_nans
        if nans and not criteria.allow_nan:
            return Kind.NAN, f"{_name(output)} has {nans} NaN among {math.prod(output.shape)} values"
    for output, limit in limited:
        if difference := _difference(output, limit):
            return Kind.MISMATCH, f"{_name(output)} {difference}"
    return None


def unused_tolerances(outputs: Sequence[Output], criteria: Criteria) -> Reason | None:
    names = {name for output in outputs for name in output.names}
    if not outputs or not (unused := [name for name in criteria.tolerances if name not in names]):
        return None
    own = listing([output.names[0] for output in outputs])
    return Reason.of(Code.UNUSED_TOLERANCE, name=quoted(unused[0]), outputs=own)


def _limit(output: Output, witness: Witness, criteria: Criteria) -> float | None:
    for name in output.names:
        if name in criteria.tolerances:
            return criteria.tolerances[name]
    return usual_limit(witness, criteria, output.dtype)


def usual_limit(witness: Witness, criteria: Criteria, dtype: str = "") -> float:
    """For an output that has no tolerance of its own."""
    if criteria.tolerance is not None:
        return criteria.tolerance
    if witness.quantized:
        return QUANTIZED_LIMIT
    # A device that won't name its precision may be using half of it.
    computed = LIMITS.get(witness.precision or "f32", LIMITS["f16"])
    stored = {"float16": LIMITS["f16"], "bfloat16": LIMITS["bf16"]}.get(dtype, 0)
    return max(computed, stored)


def _difference(output: Output, limit: float) -> str | None:
    if output.expected_shape is None:
        return None
    if output.shape != output.expected_shape:
        return f"has shape {list(output.shape)}, not {list(output.expected_shape)}"
    size = math.prod(output.shape)
    if output.differing:
        return f"differs from the reference in {output.differing} of {size} values"
    scale = max(output.norm, SMALLEST_SCALE * math.sqrt(size))
    if not output.error <= limit * scale:
        return f"differs from the reference: relative L2 error {output.error / scale:.2g}, limit {limit:g}"
    return None


def _name(output: Output) -> str:
    name = output.names[0]
    return name if name.startswith("output ") else f'output "{name}"'
