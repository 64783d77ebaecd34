"""On loopback, only the user who started the server needs no token."""

import os
import socket
import subprocess

import httpx
import pytest

from farm_web import peers
from tests.support.command import farm, farm_json, write_job
from tests.support.lab import serving
from tests.support.services import wait_until

NOBODY = 65534
ASK = r"""exec 3<>/dev/tcp/127.0.0.1/$0
printf '%s HTTP/1.0\r\nHost: localhost\r\nAuthorization: %s\r\n\r\n' "$1" "$2" >&3
head -1 <&3"""


def status_for_another_user(server, request, token=None):
    """Root becomes another user. Any other user becomes one of its subordinate ids."""
    command = ["bash", "-c", ASK, server.url.rpartition(":")[2], request, f"Bearer {token}" if token else "-"]
    if os.geteuid() == 0:
        become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    else:
        become = ["unshare", "--map-auto", "--setuid=1", "--setgid=1"]
    done = subprocess.run([*become, *command], capture_output=True, text=True, cwd="/")
    assert done.stdout, f"this test needs root, or newuidmap and a line in /etc/subuid: {done.stderr}"
    return int(done.stdout.split()[1])


def test_another_user_needs_a_token_to_read_or_write_and_the_owner_never_does(settings):
    requests = ("GET /", "GET /api/v1/runs", "GET /feed.atom", "POST /api/v1/runs/1/cancel")
    with serving(settings.home) as server:
        assert [status_for_another_user(server, one) for one in requests] == [401] * 4
        assert status_for_another_user(server, "GET /healthz") == 200
        token = server.token("ana", "user")
        assert [status_for_another_user(server, one, token) for one in requests] == [200, 200, 200, 404]
        own = [httpx.request(verb, server.url + path) for verb, path in map(str.split, requests)]
        assert [one.status_code for one in own] == [200, 200, 200, 404]


def test_a_repro_with_the_network_is_not_taken_for_the_owner(settings, tmp_path):
    with serving(settings.home) as server:
        script = f"import urllib.request as u\nu.build_opener(u.ProxyHandler({{}})).open('{server.url}/runs')"
        job = write_job(tmp_path, "openvino: none\nnetwork: true", script)
        report = farm_json("submit", job, env=os.environ | {"FARM_URL": server.url})
    assert "401" in report["rows"][0]["cells"][0]["message"]


def test_the_owner_is_let_in_while_a_repro_has_the_network(settings, tmp_path):
    job = write_job(tmp_path, "openvino: none\nnetwork: true\ncommand: sleep 600")
    with serving(settings.home) as server:
        farm("submit", job, "--detach", env=os.environ | {"FARM_URL": server.url})
        wait_until(lambda: httpx.get(f"{server.url}/api/v1/runs/1/progress").json()["running"], "the repro")
        assert httpx.post(f"{server.url}/api/v1/runs/1/cancel").status_code == 200


@pytest.fixture(params=["sock_diag", "proc"])
def find_peer(request, monkeypatch):
    unused = "read_tables" if request.param == "sock_diag" else "ask_sock_diag"
    monkeypatch.setattr(peers, unused, lambda client, server: None)
    return peers.find_peer


@pytest.mark.parametrize(
    ("listens", "called"), [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")]
)
def test_a_peer_is_known_while_its_socket_is_open_and_is_nobody_once_closed(find_peer, listens, called):
    family = socket.AF_INET6 if ":" in listens else socket.AF_INET
    with socket.create_server((listens, 0), family=family) as listener:
        server = listener.getsockname()[:2]
        with socket.create_connection((called, server[1])) as client:
            accepted, address = listener.accept()
            client.shutdown(socket.SHUT_WR)
            assert find_peer(address[:2], server) == peers.Peer(
                os.geteuid(), os.fstat(client.fileno()).st_ino
            )
        with accepted:
            assert find_peer(address[:2], server) is None


def test_a_listener_on_the_port_of_a_connection_that_is_gone_is_not_its_peer(find_peer):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert find_peer(listener.getsockname(), ("127.0.0.1", 1)) is None
