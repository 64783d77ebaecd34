"""Nobody runs repros without a sandbox unawares."""

import subprocess
from contextlib import closing
from shutil import which

import pytest

from tests.support.command import FARM, farm, write_job
from tests.support.lab import Server, serving
from tests.support.services import wait_until

# A network of its own, so that no server of these tests is open to other machines.
ALONE = (which("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent")


@pytest.fixture
def no_bubblewrap(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))


def test_a_detached_run_warns_where_it_can_be_heard(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_SANDBOX", "off")
    job = write_job(tmp_path, "openvino: none", "pass")
    assert "without a sandbox" in farm("submit", job, "--detach").stderr
    wait_until((settings.home / "reports" / "1.html").exists, "the page")


def test_a_server_on_loopback_warns_as_it_starts(no_bubblewrap, settings):
    with serving(settings.home) as server:
        assert "without a sandbox, with all your rights: bubblewrap is not" in server.log.read_text()


@pytest.mark.parametrize(("host", "proxy"), [("0.0.0.0", ""), ("127.0.0.1", "https://farm.example.org")])
def test_a_server_that_others_can_reach_refuses_to_start(no_bubblewrap, monkeypatch, host, proxy):
    monkeypatch.setenv("FARM_PUBLIC_URL", proxy)
    done = subprocess.run([*ALONE, *FARM, "serve", "--host", host], capture_output=True, text=True)
    assert (done.returncode, "FARM_SANDBOX=off" in done.stderr) == (2, True)


def test_a_server_that_others_can_reach_starts_if_the_sandbox_was_turned_off(settings):
    with closing(Server(settings.home, address="0.0.0.0", prefix=ALONE, FARM_SANDBOX="off")) as server:
        assert "without a sandbox" in server.start().log.read_text()
