"""farm on a pytest suite of 500 tests, against plain pytest on each version: python -m benchmarks.suite

Each test compiles a small model and checks one inference. The two take turns, with the same environments.
Plain pytest gets as many versions at once as farm has slots.
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure, print_figures
from benchmarks.loops import FARM
from benchmarks.races import CORES, SETTINGS, timed
from farm.records.builds import Environment
from farm_worker.environments import Environments
from tests.support.indexes import release

TESTS, ROUNDS = 500, 5
VERSIONS = ("2024.6.0", "2025.4.1")
SUITE = f"""import numpy as np
import openvino as ov
import pytest
from openvino.runtime import opset8 as ops


@pytest.fixture(scope="session")
def core():
    return ov.Core()


@pytest.mark.parametrize("width", range(1, {TESTS + 1}))
def test_relu(core, width):
    x = ops.parameter([1, width], np.float32)
    compiled = core.compile_model(ov.Model([ops.relu(x)], [x]), "CPU")
    data = np.linspace(-1, 1, width, dtype=np.float32)[None]
    np.testing.assert_allclose(compiled([data])[0], np.maximum(data, 0), atol=0.01)
"""


def with_farm(folder: Path) -> float:
    lap = timed([FARM, "submit", "job.yaml", "--fresh", "--json"], folder)
    verdicts = [cell["verdict"] for row in json.loads(lap.printed)["rows"] for cell in row["cells"]]
    assert verdicts == ["pass"] * TESTS * len(VERSIONS), set(verdicts)
    return lap.seconds


def with_pytest(folder: Path, pythons: list[Path]) -> float:
    # Linux shares busy cores among sessions, and each of farm's attempts has its own.
    commands = [["setsid", "--wait", python, "-m", "pytest", "-q", "test_many.py"] for python in pythons]
    began = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda command: timed(command, folder), commands))
    return time.perf_counter() - began


def main() -> int:
    with tempfile.TemporaryDirectory() as name, ExitStack() as held:
        folder = Path(name)
        (folder / "test_many.py").write_text(SUITE)
        (folder / "job.yaml").write_text(f"pytest: test_many.py\nopenvino: [{', '.join(VERSIONS)}]\n")
        with_farm(folder)
        environments = held.enter_context(closing(Environments(SETTINGS)))
        wanted = (Environment(openvino=release(one, SETTINGS), packages={"pytest": ""}) for one in VERSIONS)
        pythons = [held.enter_context(environments.use(one, None)).python for one in wanted]
        rounds = [(with_farm(folder), with_pytest(folder, pythons)) for _ in range(ROUNDS)]
    ratio = median(ours / plain for ours, plain in rounds)
    figures = [
        Figure("farm", median(ours for ours, _ in rounds), "s"),
        Figure("plain pytest", median(plain for _, plain in rounds), "s"),
        Figure("farm's time, against pytest's", 100 * ratio, "%", ("at most", 150)),
    ]
    print_figures(figures)
    return any(figure.missed for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
