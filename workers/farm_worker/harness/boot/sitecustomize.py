"""Python imports this at start-up in every process that a repro starts."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


# A repro's own sandbox or system tools may start a Python that is too old for the harness.
if sys.hexversion >= 0x03080000:
    importlib.import_module("farm_harness.children").join()
    _run_the_one_that_this_hides()
