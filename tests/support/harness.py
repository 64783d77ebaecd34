"""Runs the harness in real environments, with no supervisor or sandbox around it."""

import functools
import os
import shutil
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from farm.packages.catalogue import IndexCatalogue
from farm.records.builds import Environment
from farm.records.files import describe_file
from farm.records.observation import Observation
from farm.records.settings import read_settings
from farm.records.setup import ScriptRepro, Setup
from farm_worker.attempt.harness_request import read_results, write_request
from farm_worker.devices.access import Access
from farm_worker.devices.virtual import VIRTUAL_GPUS
from farm_worker.environments import Environments
from farm_worker.process.launcher import HARNESS
from tests.support.environments import built
from tests.support.jobs import JOBS
from tests.support.records import CPU, VIRTUAL

START = HARNESS / "boot" / "farm_harness.py"
OLDEST, MIDDLE, NEWEST = "2023.0.0", "2024.2.0", "2026.5.1"
POISON = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}

PRELUDE = """\
import numpy as np
try:
    import openvino as ov
    from openvino import Core, opset8 as ops
except ImportError:
    import openvino.runtime as ov
    from openvino.runtime import Core, opset8 as ops

def net(operation=ops.relu, shape=(1, 4)):
    x = ops.parameter(list(shape), np.float32, name="x")
    return ov.Model([operation(x)], [x])

ones = np.ones((1, 4), np.float32)
"""


@dataclass
class Ran:
    status: int
    log: str
    seen: Observation
    artifacts: dict[str, Path]

    @property
    def witness(self):
        return self.seen.witness


@functools.cache
def python_with(version, *packages, python=None):
    settings = read_settings()
    build = version and next(one for one in IndexCatalogue(settings).releases() if one.version == version)
    environment = Environment(openvino=build, packages=dict(packages), python=python)
    return built(Environments(settings), environment).python


class Bench:
    def __init__(self, folder):
        self.folder = folder

    def run(self, repro, on=MIDDLE, *, job=None, files=None, gpu=None, card=None, launcher=None, **fields):
        """`on` is a release or a Python. `files` maps names to text, bytes, an array or a dict of arrays.

        `card` has the fields of Access that make the device pass for a physical one.
        """
        python = on if isinstance(on, Path) else python_with(on)
        scratch = Path(tempfile.mkdtemp(dir=self.folder))
        for name in ("work", "out", "home", "tmp"):
            (scratch / name).mkdir()
        work = scratch / "work"
        if job:
            shutil.copytree(JOBS / job, work, dirs_exist_ok=True)
        for name, content in (files or {}).items():
            _write(work / name, content)
        given = {
            str(path.relative_to(work)): describe_file(path) for path in work.rglob("*") if path.is_file()
        }
        target = VIRTUAL.model_copy(update={"device": gpu}) if gpu else CPU
        setup = Setup(repro=repro, environment=Environment(), target=target, files=given, **fields)
        access = Access(plugin="GPU", env=VIRTUAL_GPUS[gpu].variables) if gpu else Access(plugin="CPU")
        request = write_request(setup, scratch, access.replace(**card or {}))
        basics = {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(scratch / "home"), "CI": "true"}
        log, cwd = scratch / "log", work / (setup.folder or "")
        cwd.mkdir(exist_ok=True)
        with log.open("wb") as stream:
            status = subprocess.call(
                [
                    python,
                    *(launcher(START, request) if launcher else (START, request)),
                ],
                cwd=cwd,
                env={**basics, "TMPDIR": str(scratch / "tmp"), **access.env, **setup.env},
                stdout=stream,
                stderr=stream,
                timeout=500,
            )
        results = read_results(setup, scratch)
        assert results.observation.fault is None, log.read_text()
        return Ran(status, log.read_text(errors="replace"), results.observation, results.artifacts)

    def script(self, text, on=MIDDLE, *, prelude=PRELUDE, files=None, repro=None, **fields):
        files = {"repro.py": prelude + textwrap.dedent(text), **(files or {})}
        return self.run(ScriptRepro(script="repro.py", **(repro or {})), on, files=files, **fields)

    def saved(self, text):
        """The files of `net.xml`, for the `model` that the text builds."""
        text = textwrap.dedent(text) + "\nov.serialize(model, 'net.xml', 'net.bin')"
        subprocess.run(
            [python_with(OLDEST), "-c", PRELUDE + text], cwd=self.folder, env={"CI": "true"}, check=True
        )
        return {name: (self.folder / name).read_bytes() for name in ("net.xml", "net.bin")}


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        np.savez(path, **content)
    elif isinstance(content, np.ndarray):
        np.save(path, content)
    else:
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
