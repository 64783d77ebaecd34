"""What commands refuse to do through FARM_URL."""

import pytest

from tests.support.command import farm, farm_json, write_job
from tests.support.lab import serving


@pytest.fixture
def server(settings, tmp_path, monkeypatch):
    with serving(tmp_path / "coordinator") as started:
        monkeypatch.setenv("FARM_URL", started.url)
        yield started


def test_a_job_cannot_send_a_file_from_outside_its_folder(server, tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    (tmp_path / "job").mkdir()
    job = write_job(tmp_path / "job", "files: ../secret", "pass")
    for command in (["submit"], ["nightly", "add"]):
        told = farm(*command, job, code=2).stderr
        assert "job.yaml:1" in told and "outside" in told
    assert (farm_json("runs"), farm_json("nightly", "list")) == ({"runs": []}, {"jobs": []})


def test_a_command_of_another_release_starts_no_run(server, tmp_path, monkeypatch):
    installed = tmp_path / "later" / "ov_farm-99.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: ov-farm\nVersion: 99.0\n")
    monkeypatch.setenv("PYTHONPATH", str(installed.parent), prepend=":")
    refused = farm("submit", write_job(tmp_path, "openvino: none", "pass"), code=2)
    assert "this command is from farm 99.0. Install the same release" in refused.stderr
    assert farm_json("runs") == {"runs": []}
