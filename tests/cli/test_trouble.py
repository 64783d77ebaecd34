"""What a user sees when the machine lets farm down."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support.command import FARM, farm, farm_json, verdicts, write_job
from tests.support.indexes import serve_index, use_only


def in_namespace(script, *mounts):
    """A shell script with mounts of its own, since permissions mean nothing to root."""
    command = ["bwrap", "--dev-bind", "/", "/", *map(str, mounts), "sh", "-c", script]
    environment = os.environ | {"FARM_SANDBOX": "off"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_a_full_disk_gets_a_clear_error_and_loses_nothing(settings, tmp_path):
    job, home, command = write_job(tmp_path, "openvino: none", "pass"), settings.home, shlex.join(FARM)
    home.mkdir()
    script = f"""
        {command} submit {job} >/dev/null
        cat /dev/zero >{home}/filler 2>/dev/null
        {command} submit {job} --fresh; echo "exit code $?" >&2
        rm {home}/filler
        {command} report 1
    """
    done = in_namespace(script, "--size", 8 * 2**20, "--tmpfs", home)
    assert "exit code 3" in done.stderr
    assert "disk is full" in done.stderr or "No space left" in done.stderr, done.stderr
    assert "✓ pass" in done.stdout


def test_a_read_only_home_gets_a_clear_error_and_loses_nothing(settings, tmp_path):
    job = write_job(tmp_path, "openvino: none", "pass")
    farm("submit", job)
    done = in_namespace(f"{shlex.join(FARM)} submit {job}", "--ro-bind", settings.home, settings.home)
    assert (done.returncode, "its folder is read-only" in done.stderr) == (3, True)
    assert verdicts(farm_json("report", 1)) == [["pass"]]


def test_an_index_that_is_down_gets_a_clear_error_and_starts_no_run(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_CACHE", str(tmp_path / "cache"))
    with serve_index(tmp_path / "index") as index:
        use_only(monkeypatch, index.url)
        index.status = 503
        assert "503" in farm("submit", write_job(tmp_path, "", "pass"), code=3).stderr
    assert farm_json("runs") == {"runs": []}


@pytest.mark.parametrize("error", ["KeyError", "EOFError"])
def test_a_bug_in_farm_shows_its_traceback_and_is_no_answer(settings, error):
    program = f"""
import farm.cli.main, farm.cli.session
def fail(): raise {error}("planted")
farm.cli.session.open_farm = fail
farm.cli.main.main()
"""
    done = subprocess.run([sys.executable, "-c", program, "runs"], capture_output=True, text=True)
    assert done.returncode == 3
    assert "Traceback" in done.stderr and "planted" in done.stderr


@pytest.mark.parametrize(
    ("closed", "words"),
    [("stdout", "new"), ("stdout", "token list"), ("stdout", "--help"), ("stderr", "new absent.py")],
)
def test_a_closed_pipe_ends_a_command_quietly_and_not_as_a_gate_does(settings, monkeypatch, closed, words):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: pipe}
        done = subprocess.run([*FARM, *words.split()], **streams)
    assert (done.returncode, done.stdout or done.stderr or b"") == (141, b"")


def test_a_database_that_was_cut_short_gets_a_clear_error(settings, tmp_path):
    farm("submit", write_job(tmp_path, "openvino: none", "pass"))
    database = settings.home / "farm.db"
    os.truncate(database, database.stat().st_size // 2)
    assert "Restore it from a backup" in farm("report", 1, code=3).stderr


def test_a_home_under_a_user_who_does_not_exist_is_named():
    done = farm("runs", code=2, env=os.environ | {"FARM_HOME": "~no-such-user/farm"})
    assert "FARM_HOME" in done.stderr


def test_a_page_that_could_not_be_written_is_refused_before_the_run(settings, tmp_path):
    job = write_job(tmp_path, "openvino: none", "pass")
    for command in (("submit", job), ("resume", 1)):
        assert "--html: there is no folder" in farm(*command, "--html", tmp_path / "no/a.html", code=2).stderr
    assert farm_json("runs") == {"runs": []}
