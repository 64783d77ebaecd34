"""Nobody runs repros without a sandbox unawares."""

import json
from contextlib import closing
from shutil import which

import pytest

from tests.support.command import farm, verdicts, write_job
from tests.support.lab import Server, run_farm, serving
from tests.support.sandboxes import NO_SANDBOX
from tests.support.services import wait_until

# A network of its own, so that no server of these tests is open to other machines.
ALONE = (which("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent")


@pytest.mark.parametrize("words", [["submit"], ["submit", "--detach"], ["serve", "--port", "0"]])
def test_where_no_sandbox_works_farm_refuses_and_names_the_ways_out(settings, tmp_path, words):
    job = write_job(tmp_path, "openvino: none", f"open('{tmp_path}/ran', 'w')")
    done = run_farm(*words, *([job] if "submit" in words else []), prefix=NO_SANDBOX)
    assert (done.returncode, (tmp_path / "ran").exists()) == (2, False)
    assert "FARM_SANDBOX=off" in done.stderr and "bubblewrap" in done.stderr


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("import os; assert not os.path.exists({secret!r})", "pass"),
        ("open('/tmp/x', 'w').write('a'); assert open('/tmp/x').read() == 'b'", "fail"),
        ("import socket; socket.create_server(('127.0.0.1', 0))", "untestable"),
    ],
)
def test_without_bubblewrap_a_repro_is_confined_and_not_blamed_for_it(settings, tmp_path, script, verdict):
    job = write_job(tmp_path, "openvino: none", script.format(secret=__file__))
    done = run_farm("submit", job, "--json", PATH=tmp_path)
    assert verdicts(json.loads(done.stdout)) == [[verdict]]


@pytest.mark.parametrize(("options", "code"), [((), 2), (("--network",), 0)])
def test_a_server_that_is_open_to_others_gives_the_network_only_if_told(settings, tmp_path, options, code):
    job = write_job(tmp_path, "openvino: none\nnetwork: true", "pass")
    with serving(settings.home, *options, FARM_PUBLIC_URL="https://farm.example.org") as server:
        done = run_farm("submit", job, FARM_URL=server.url, FARM_TOKEN=server.token("ana", "user"))
    assert (done.returncode, "allows `network`" in done.stderr) == (code, bool(code))


def test_a_detached_run_warns_where_it_can_be_heard(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_SANDBOX", "off")
    job = write_job(tmp_path, "openvino: none", "pass")
    assert "without a sandbox" in farm("submit", job, "--detach").stderr
    wait_until((settings.home / "reports" / "1.html").exists, "the page")


def test_a_server_that_others_can_reach_starts_if_the_sandbox_was_turned_off(settings):
    with closing(Server(settings.home, address="0.0.0.0", prefix=ALONE, FARM_SANDBOX="off")) as server:
        assert "without a sandbox" in server.start().log.read_text()
