"""Imports the heavy modules ahead of a repro, so that neither collections nor the exit spend time on them."""

from __future__ import annotations

import atexit
import ctypes
import gc
import importlib
import sys
from typing import Sequence

from . import witness

_SPARED = ("numpy", "torch", "sympy", "mpmath")


def preload(modules: Sequence[str]) -> None:
    """Call it before any of the repro has run: what exists by its end is never collected."""
    witness.library()
    atexit.register(_spare_libraries)  # First in, so it runs last.
    import_frozen(("farm_harness.main", *modules))


def import_frozen(modules: Sequence[str]) -> None:
    gc.disable()
    for name in modules:
        _import(name)
    gc.freeze()
    gc.enable()


def _import(name: str) -> None:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        # The repro meets the lack by itself if it matters. Any other failure leaves a module half made.
        if error.name != name:
            raise


def _spare_libraries() -> None:
    """Emptying these modules one by one is slow, and in a fork it copies memory only to free it.

    The repro's objects, OpenVINO's modules and every native destructor are still torn down as usual.
    """
    names = [name for name in list(sys.modules) if name.partition(".")[0] in _SPARED]
    ctypes.pythonapi.Py_IncRef(ctypes.py_object([sys.modules.pop(name) for name in names]))
