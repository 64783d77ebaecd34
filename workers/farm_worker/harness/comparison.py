"""Measures outputs against expected ones. Whether a difference matters is for the judge to say."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from .journal import Journal

_LARGEST = float(np.finfo(np.float64).max)


class ComparedOutput(NamedTuple):
    names: tuple[str, ...]
    dtype: str
    """As computed, which for bfloat16 is not that of `values`."""
    values: Any


def note_outputs(journal: Journal, results: Sequence[ComparedOutput], expected: Mapping[int, Any]) -> None:
    outputs = [
        {
            "names": result.names or (f"output {number}",),
            "dtype": result.dtype,
            **compare(result.values, expected.get(number)),
        }
        for number, result in enumerate(results)
    ]
    journal.note(outputs=outputs)


def compare(actual: Any, expected: Any = None) -> dict[str, Any]:
    """The measured fields of an Output."""
    floating = actual.dtype.kind == "f"
    facts = {"shape": actual.shape, "nans": int(np.isnan(actual).sum()) if floating else 0}
    if expected is None:
        return facts
    facts["expected_shape"] = expected.shape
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
        return {
            **facts,
            "unexpected_nans": int(np.sum(np.isnan(got) & ~np.isnan(wanted))),
            "differing": int(np.sum(only_expected_nan | other_infinity)),
            "error": _norm(got[finite] - wanted[finite]),
            "norm": _norm(wanted[finite]),
        }


def _norm(values: Any) -> float:
    """Scaled, so that squares of large values do not overflow."""
    scale = float(np.abs(values).max(initial=0))
    if not 0 < scale <= _LARGEST:
        return min(scale, _LARGEST)
    return min(scale * float(np.sqrt(np.sum(np.square(values / scale)))), _LARGEST)
