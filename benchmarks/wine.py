"""A warm Windows cell against the bare Wine command: python -m benchmarks.wine

The two take turns on the same repro, Python and wheel. The cell is a worker's whole attempt: its folders, its
own prefix, the sandbox, the harness and the observation. The bare command has a prefix ready, and nobody
waits for its Wine server to end.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure, print_figures
from farm.packages.cache_layout import CacheLayout
from farm.packages.catalogue import IndexCatalogue
from farm.records.builds import Environment
from farm.records.hosts import Platform
from farm.records.settings import read_settings
from farm_worker.linux import find_wine
from farm_worker.linux.wine.prefix import wine_variables
from tests.support.harness import NEWEST
from tests.support.jobs import JOBS
from tests.support.workers import Bench

ROUNDS = 11
REPRO = JOBS / "cpu-rms-norm-crash" / "repro.py"


def main() -> int:
    settings = read_settings()
    if (wine := find_wine(settings)) is None:
        sys.exit("This needs Wine. See `farm doctor`.")
    build = next(one for one in IndexCatalogue(settings).with_windows().releases() if one.version == NEWEST)
    environment = Environment(openvino=build, platform=Platform.WINDOWS)
    layout = CacheLayout(settings.cache)
    python = layout.environments / layout.key(environment) / "python.exe"
    with tempfile.TemporaryDirectory() as folder, Bench(settings, Path(folder), wine=wine.version) as bench:
        host = bench.worker.host
        (target,) = host.targets(host.devices[0], Platform.WINDOWS)
        variables = {"HOME": folder, "TMPDIR": folder, "CI": "true", **wine_variables(Path(folder, "prefix"))}

        def cell() -> float:
            began = time.perf_counter()
            seen = bench.run(REPRO.read_text(), environment=environment, target=target)
            assert seen.exit_code == 0 and seen.witness.inferences, seen
            return time.perf_counter() - began

        def bare() -> float:
            began = time.perf_counter()
            quiet = subprocess.DEVNULL
            subprocess.check_call(
                [wine.program, python, REPRO], env=variables, stdin=quiet, stdout=quiet, stderr=quiet
            )
            seconds = time.perf_counter() - began
            subprocess.check_call([wine.server, "--wait"], env=variables)
            return seconds

        # The first round builds the environment and both prefixes.
        rounds = [(cell(), bare()) for _ in range(ROUNDS + 1)][1:]
    ratio = statistics.median(ours / theirs for ours, theirs in rounds)
    figures = [
        Figure("a warm Windows cell", 1000 * statistics.median(ours for ours, _ in rounds), "ms"),
        Figure("the bare Wine command", 1000 * statistics.median(theirs for _, theirs in rounds), "ms"),
        Figure("the cell, against the command", 100 * ratio, "%", ("at most", 130)),
    ]
    print_figures(figures)
    return any(figure.missed for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
