"""Measures outputs against expected ones. Whether a difference matters is for the judge to say."""

from __future__ import annotations

from typing import Any, Callable, List, Mapping, NamedTuple, Sequence

import numpy as np

_LARGEST = float(np.finfo(np.float64).max)
_ROUNDING = {"f32": 2.0**-20, "f16": 2.0**-10, "bf16": 2.0**-7}
"""The relative size of a rounding error. f32 gets 8 steps, as its errors add up over long sums."""
_PLAINLY_RIGHT = 1e-5
"""A relative error that is not worth looking into, whatever the precision."""
_NOISE = 1e-5
"""Values above this are never taken for the rounding noise of a result that should be zero."""


class ComparedOutput(NamedTuple):
    names: tuple[str, ...]
    dtype: str
    """As computed, which for bfloat16 is not that of `values`."""
    values: Any


Infer = Callable[[Sequence[Any]], List[ComparedOutput]]


def measured(
    results: Sequence[ComparedOutput], expected: Mapping[int, Any], *, made_up: bool = False
) -> list[dict[str, Any]]:
    """The fields of an Output for each result."""
    return [
        {
            "names": result.names or (f"output {number}",),
            "dtype": result.dtype,
            **compare(result.values, expected.get(number), made_up=made_up),
        }
        for number, result in enumerate(results)
    ]


def differs(output: Mapping[str, Any], step: float) -> bool:
    """By more than plain rounding, so that it is worth some time to look for the cause."""
    return bool(
        output.get("differing")
        or output.get("error", 0) > max(2 * step, _PLAINLY_RIGHT) * output.get("norm", 0)
        or output.get("expected_shape", output["shape"]) != output["shape"]
    )


def rounding_step(precision: object) -> float:
    """A device that does not name its precision may be using f16."""
    return _ROUNDING.get(str(precision or "f32"), _ROUNDING["f16"])


def distances(results: Sequence[ComparedOutput], others: Sequence[ComparedOutput]) -> list[float]:
    """By output: the L2 norm of the difference for floats, and otherwise how many values differ."""
    facts = [compare(one.values, other.values) for one, other in zip(results, others)]
    return [one.get("error", one.get("differing", _LARGEST)) for one in facts]


def jitters(infer: Infer, feed: Sequence[Any], results: Sequence[ComparedOutput], step: float) -> list[float]:
    """How far each output moves when the float inputs move by a rounding error of `step`."""
    if not _has_floats(feed):
        return [0] * len(results)
    up, down = (distances(results, infer(_nudged(feed, way * step))) for way in (1, -1))
    # An output that moves though the inputs stay the same is wrong, not sensitive.
    unsteady = distances(results, infer(feed))
    return [moved if own <= moved / 4 else 0 for moved, own in zip(map(max, up, down), unsteady)]


def without_noise(infer: Infer, feed: Sequence[Any], results: Sequence[ComparedOutput]) -> list[Any]:
    """A reference's values, with zeros for an output that is nothing but rounding noise."""
    arrays = [result.values for result in results]
    tiny = [one.dtype.kind == "f" and 0 < np.abs(one).max(initial=0) < _NOISE for one in arrays]
    if not any(tiny):
        return arrays
    if _has_floats(feed):
        moved = jitters(infer, feed, results, rounding_step("f32"))
    else:
        # No input can be moved, so assume that the model computed with numbers near 1.
        moved = [float(np.finfo(np.float32).eps) / 4 * one.size**0.5 for one in arrays]
    return [
        np.zeros_like(one) if small and jitter > _norm(one.astype(np.float64)) / 4 else one
        for one, small, jitter in zip(arrays, tiny, moved)
    ]


def compare(actual: Any, expected: Any = None, *, made_up: bool = False) -> dict[str, Any]:
    """The measured fields of an Output. Where made-up inputs should give NaN, any value is accepted."""
    floating = actual.dtype.kind == "f"
    facts = {"shape": actual.shape, "nans": int(np.isnan(actual).sum()) if floating else 0}
    if expected is None:
        return facts
    facts.update(expected_shape=expected.shape, expected_dtype=expected.dtype.name)
    if actual.shape != expected.shape:
        return facts
    if (actual.dtype.kind == "U") != (expected.dtype.kind == "U"):
        return {**facts, "differing": actual.size}
    if not floating:
        return {**facts, "differing": int(np.sum(actual != expected))}
    with np.errstate(all="ignore"):
        got, wanted = actual.astype(np.float64).ravel(), expected.astype(np.float64).ravel()
        finite = np.isfinite(got) & np.isfinite(wanted)
        only_expected_nan = np.isnan(wanted) & ~np.isnan(got)
        other_infinity = (np.isinf(got) | np.isinf(wanted)) & (got != wanted)
        unlike = (only_expected_nan | other_infinity) & ~(made_up & np.isnan(wanted))
        return {
            **facts,
            "unexpected_nans": int(np.sum(np.isnan(got) & ~np.isnan(wanted))),
            "differing": int(np.sum(unlike)),
            "error": _norm(got[finite] - wanted[finite]),
            "norm": _norm(wanted[finite]),
        }


def _has_floats(feed: Sequence[Any]) -> bool:
    return any(values.dtype.kind == "f" for values in feed)


def _nudged(feed: Sequence[Any], step: float) -> list[Any]:
    random = np.random.RandomState(0)

    def nudge(values: Any) -> Any:
        signs = np.where(random.random_sample(values.shape) < 0.5, -1, 1)
        own = np.copysign(max(abs(step), float(np.finfo(values.dtype).eps)), step)
        return np.asarray(values * (1 + own * signs)).astype(values.dtype)

    return [nudge(values) if values.dtype.kind == "f" else values for values in feed]


def _norm(values: Any) -> float:
    """Scaled, so that squares of large values do not overflow."""
    scale = float(np.abs(values).max(initial=0))
    if not 0 < scale <= _LARGEST:
        return min(scale, _LARGEST)
    return min(scale * float(np.sqrt(np.sum(np.square(values / scale)))), _LARGEST)
