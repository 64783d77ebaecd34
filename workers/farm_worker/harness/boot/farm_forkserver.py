"""Starts a fork server from the harness's own folder, so that its children get the same `sys.path`."""

import importlib
import sys

if __name__ == "__main__":
    request = importlib.import_module("farm_harness.forkserver").serve(int(sys.argv[1]), sys.argv[2:])
    importlib.import_module("farm_harness.main").run(request)
