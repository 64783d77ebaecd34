"""Starts the harness, and stands in as its package under a name that no repro uses.

Its arguments are a request, and any modules to preload.
Only this folder is ever on the path of an environment under test, so neither the worker's
site-packages nor names such as `main` and `model` can meet the repro's own.
"""

import importlib
import os
import sys

__path__ = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]

if __name__ == "__main__":
    if sys.argv[2:]:
        importlib.import_module("farm_harness.preloading").preload(sys.argv[2:])
    importlib.import_module("farm_harness.main").run(sys.argv[1])
