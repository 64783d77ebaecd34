"""Trouble on the machine never shows as a bug, and never outlasts its cause."""

import json
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from tests.support.command import FARM, farm, farm_json, verdicts, write_job
from tests.support.drivers import old_driver_debs
from tests.support.indexes import make_wheel, serve_index, use_only
from tests.support.lab import serving
from tests.support.services import wait_until

RELU = """
import numpy as np, openvino as ov
from openvino.runtime import opset8 as ops
x = ops.parameter([1, 4], np.float32)
model = ov.Core().compile_model(ov.Model([ops.relu(x)], [x]))
model([np.ones((1, 4), np.float32)])
"""


@pytest.fixture
def cache(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_one_server_runs_jobs_on_devices_and_drivers_that_it_has_not_used_yet(settings, tmp_path):
    def submit(text):
        job = write_job(tmp_path, f"openvino: 2024.2.0\n{text}", RELU)
        return verdicts(farm_json("submit", job, env=os.environ | {"FARM_URL": server.url}))

    with serving(settings.home) as server:
        assert submit("device: cpu") == [["pass"]]
        assert submit("device: virtual-arc-a770") == [["compiles"]]
        assert submit("device: virtual-hd-530") == [["compiles"]]
        farm("drivers", "add", "old", *old_driver_debs())
        assert submit("device: virtual-hd-530\ndriver: old") == [["compiles"]]


def test_a_real_release_that_was_damaged_is_rebuilt(cache, tmp_path):
    job = write_job(tmp_path, "openvino: 2024.2.0", RELU)
    farm("submit", job)
    (packages,) = cache.glob("environments/*/lib/*/site-packages")
    os.truncate(packages / "openvino/libs/libopenvino_intel_cpu_plugin.so", 10_000)
    assert verdicts(farm_json("submit", job, "--fresh")) == [["pass"]]
    shutil.rmtree(packages / "numpy")
    assert verdicts(farm_json("submit", job, "--fresh")) == [["pass"]]


def test_damage_that_only_the_jobs_own_criteria_reveal_is_noticed(cache, tmp_path, monkeypatch):
    with serve_index(tmp_path / "index") as index:
        use_only(monkeypatch, index.url)
        make_wheel(index.folder, "probe", "1.0")
        script = "import importlib.util as u; print('found' if u.find_spec('probe') else 'lost')"
        job = write_job(tmp_path, "openvino: none\npackages: [probe]\nbug: lost", script)
        farm("submit", job)
        shutil.rmtree(next(cache.glob("environments/*/lib/*/site-packages/probe")))
        assert verdicts(farm_json("submit", job, "--fresh")) == [["pass"]]


@pytest.mark.parametrize(("seconds", "verdict"), [(1, "pass"), (600, "fail")])
def test_time_for_which_everything_stood_still_does_not_count(cache, tmp_path, seconds, verdict):
    script = f"import time\nopen('begun', 'w').close()\nfor _ in range({seconds} * 10): time.sleep(0.1)"
    job = write_job(tmp_path, "openvino: none\ntimeout: 4", script)
    with subprocess.Popen([*FARM, "submit", job, "--json"], stdout=subprocess.PIPE) as command:
        wait_until(lambda: list(cache.glob("scratch/*/*/cell/work/begun")))
        tree = [psutil.Process(command.pid), *psutil.Process(command.pid).children(recursive=True)]
        for how, wait in ((signal.SIGSTOP, 5), (signal.SIGCONT, 0)):
            for process in tree:
                process.send_signal(how)
            time.sleep(wait)
        assert verdicts(json.loads(command.communicate()[0])) == [[verdict]]
