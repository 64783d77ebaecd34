import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from farm.records.builds import Environment
from farm.stopping import Stopped
from farm_worker.environments import Environments
from tests.support.environments import built, no_fetch, output_of, stand_in
from tests.support.indexes import make_wheel
from tests.support.services import wait_until

PROBE = Environment(packages={"probe": ""})
USE_PROBE = """
import sys
from farm.records.builds import Environment
from farm.records.settings import read_settings
from farm_worker.environments import Environments
with Environments(read_settings()).use(Environment(packages={"probe": ""}), None):
    print(*sys.modules)
"""


def test_callers_at_once_build_once(own_settings, index):
    nightly = stand_in(index)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: built(Environments(own_settings), nightly), range(4)))
    assert results == [results[0]] * 4
    assert len(index.requests) == 1


def test_a_ready_environment_needs_no_network_and_no_heavy_import(environments, index):
    make_wheel(index.folder, "probe", "1.0")
    built(environments, PROBE)
    index.requests.clear()
    modules = subprocess.check_output([sys.executable, "-c", USE_PROBE], text=True).split()
    assert not {"requests", "pypi_simple", "packaging", "uv"} & set(modules)
    assert index.requests == []


def test_a_killed_build_leaves_nothing_that_looks_ready(environments, index):
    make_wheel(index.folder, "probe", "1.0", "answer = 42")
    index.flowing.clear()
    with subprocess.Popen([sys.executable, "-c", USE_PROBE]) as builder:
        wait_until(lambda: index.requests, "a request")
        builder.kill()
    assert environments.ready() == frozenset()
    index.flowing.set()
    assert output_of(built(environments, PROBE), "import probe; print(probe.answer)") == "42"


def test_an_environment_that_lost_its_python_is_built_again(environments, index):
    built(environments, Environment()).python.unlink()
    assert output_of(built(environments, Environment()), "print(1)") == "1"


@pytest.mark.parametrize("how", ["stop", "close"])
@pytest.mark.parametrize("waiting_in", ["uv", "download"])
def test_a_build_that_hangs_on_the_index_can_be_ended(environments, index, how, waiting_in):
    stop = threading.Event()
    environment = PROBE if waiting_in == "uv" else stand_in(index)
    others = set(psutil.Process().children())
    index.flowing.clear()
    with ThreadPoolExecutor() as pool:
        building = pool.submit(environments.use(environment, no_fetch, stop).__enter__)
        wait_until(lambda: index.requests, "a request")
        stop.set() if how == "stop" else environments.close()
        assert isinstance(building.exception(timeout=60), Stopped)
    assert set(psutil.Process().children()) <= others


def test_prefetching_goes_on_past_an_environment_that_cannot_be_built(environments, index):
    good = [stand_in(index, f"2026.{minor}") for minor in range(4)]
    environments.prefetch([*(Environment(packages={f"absent{n}": ""}) for n in range(3)), *good], no_fetch)
    wait_until(lambda: len(environments.ready()) == len(good), "the environments")
    assert environments.ready() == {environment.digest() for environment in good}
