"""Counts the repro's own checks that expect NaN, as when torch gives NaN for the same inputs."""

from __future__ import annotations

from types import ModuleType
from typing import Any, Callable

from .journal import Journal
from .patching import around


def record_expected_nans(journal: Journal, numpy_testing: ModuleType) -> None:
    """numpy's `assert_allclose` and its like pass on NaN only where both arrays have it."""
    import numpy as np

    count = 0

    @around(numpy_testing, "assert_array_compare")
    def _(compare: Callable[..., None], comparison: Any, x: Any, y: Any, *args: Any, **kwargs: Any) -> None:
        nonlocal count
        compare(comparison, x, y, *args, **kwargs)
        values = np.asanyarray(x)
        if values.dtype.kind == "f" and np.isnan(values).any():
            count += 1
            journal.note(expected_nans=count)
