import shutil

import pytest

from farm.job.freeze.matrix import freeze
from farm.job.read.job_file import load_job
from farm.records.job import Overrides
from tests.support.jobs import JOBS, LAB, ListedCatalogue


@pytest.fixture
def folder(tmp_path):
    """A job's folder that holds net.xml, net.bin and repro.py."""
    folder = tmp_path / "job"
    folder.mkdir()
    for name in ("net.xml", "net.bin"):
        shutil.copy(JOBS / "cpu-model-nan" / name, folder)
    (folder / "repro.py").write_text("print(1)\n")
    return folder


@pytest.fixture
def load(folder):
    def load(text, confined=False, **overrides):
        (folder / "job.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_job(folder / "job.yaml", Overrides(**overrides), confined=confined).job

    return load


@pytest.fixture
def matrix(load):
    """Freezes a job for repro.py, unless the text starts with another repro."""

    def matrix(text, hosts=LAB, catalogue=None, **options):
        repro = "" if text.startswith(("model", "torch", "command")) else "script: repro.py\n"
        return freeze(load(repro + text), catalogue or ListedCatalogue(), hosts, **options)

    return matrix
