"""A job takes no file but its own unless the user agrees."""

import os
import pty
import subprocess

import pytest

from tests.support.command import FARM, farm, farm_json, write_job
from tests.support.lab import serving


@pytest.fixture
def job(settings, tmp_path):
    (tmp_path / "notes.txt").write_text("hunter2")
    (tmp_path / "job").mkdir()
    return write_job(tmp_path / "job", "command: cat ../notes.txt\nopenvino: none")


def first_log():
    return farm("log", 1, farm_json("report", 1)["rows"][0]["cells"][0]["id"]).stdout


@pytest.mark.parametrize("command", ["submit", "bisect", "nightly add"])
def test_without_a_terminal_another_file_is_refused_and_not_stored(job, settings, tmp_path, command):
    told = farm(*command.split(), job, "--allow", job.parent, code=2, input="y\n").stderr
    assert "job.yaml:1" in told and f"--allow {tmp_path / 'notes.txt'}" in told
    assert not [path for path in settings.home.glob("files/*/*") if path.read_text() == "hunter2"]


def test_a_command_reads_the_files_that_are_allowed_however_it_names_them(job, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "b").write_text("second")
    job.write_text(f"command: /usr/bin/env cat ../notes.txt {tmp_path}/more/b /dev/null\nopenvino: none")
    farm("submit", job, "--allow", "notes.txt", cwd=tmp_path, code=2)
    farm("submit", job, "--allow", "notes.txt", "--allow", "more", cwd=tmp_path)
    assert "hunter2second" in first_log()


def test_an_allowed_file_goes_to_a_lab_too(job, tmp_path, monkeypatch):
    with serving(tmp_path / "coordinator") as server:
        monkeypatch.setenv("FARM_URL", server.url)
        farm("submit", job, "--allow", tmp_path / "notes.txt")
        assert "hunter2" in first_log()


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 2), (b"\x04", 2)])
def test_a_terminal_lists_the_files_and_asks(job, tmp_path, answer, code):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    done = subprocess.run([*FARM, "submit", job, "--dry-run"], stdin=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert done.returncode == code
    assert f"  {tmp_path / 'notes.txt'}\r\nAllow that?" in shown.decode()


def test_a_draft_for_a_repro_in_another_folder_says_how_to_submit_it(job, tmp_path):
    (tmp_path / "repro.py").write_text("pass")
    told = farm("new", tmp_path / "repro.py", "-o", draft := job.with_name("new.yaml")).stderr
    allow = told.split()[-2:]
    assert farm_json("submit", draft, "--dry-run", "--openvino", "none", *allow)["job"] == "repro"
