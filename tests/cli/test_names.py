"""Naming jobs from the command line, on one machine and through FARM_URL."""

import pytest

from tests.support.command import farm, farm_json
from tests.support.lab import serving


@pytest.fixture(params=["here", "FARM_URL"], autouse=True)
def anywhere(request, settings, tmp_path, monkeypatch):
    if request.param == "here":
        yield
        return
    with serving(tmp_path / "coordinator") as server:
        monkeypatch.setenv("FARM_URL", server.url)
        yield


def test_two_repros_of_one_file_name_stay_apart_and_can_be_named(tmp_path):
    def send(script, *command):
        (tmp_path / "repro.py").write_text(script)
        return farm_json(*command, tmp_path / "repro.py")["job"]

    submit, watch = ("submit", "--openvino", "none"), ("nightly", "add")
    assert send("print('a')", *submit) == "repro"
    other = send("print('b')", *submit)
    assert other.startswith("repro-")
    farm("rename", other, "bug b")
    assert [send(script, *watch) for script in ("print('a')  # a", "print('b')")] == ["repro", "bug b"]
    assert send("print('c')", *watch, "--name", "c") == "c"
    assert [one["job"] for one in farm_json("nightly", "list")["jobs"]] == ["bug b", "c", "repro"]
    assert [one["job"] for one in farm_json("runs")["runs"]] == ["bug b", "repro"]
    assert "already" in farm("rename", "repro", "c", code=2).stderr
