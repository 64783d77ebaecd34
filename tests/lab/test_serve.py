"""`farm serve` with no broker, and `farm token`."""

import json

import httpx

from tests.support.lab import run_farm, serving
from tests.support.services import free_port


def test_without_a_broker_the_coordinator_runs_cells_itself_and_takes_no_workers(settings, tmp_path):
    job = tmp_path / "job.yaml"
    job.write_text("openvino: none\ncommand: 'true'\n")
    with serving(tmp_path / "server") as server:
        done = run_farm("submit", job, "--json", FARM_URL=server.url)
        assert done.returncode == 0, done.stderr
        rows = json.loads(done.stdout)["rows"]
        assert rows[0]["cells"][0]["verdict"] == "pass"
        assert httpx.get(f"{server.url}/api/v1/runs/1").json()["rows"] == rows
        unknown = run_farm("report", 9, FARM_URL=server.url)
        assert (unknown.returncode, unknown.stderr) == (2, "there is no run 9. `farm runs` lists them.\n")
        token = server.token("nuc", "worker")
        refused = run_farm("worker", "--device", "cpu", FARM_URL=server.url, FARM_TOKEN=token)
        assert (refused.returncode, "FARM_BROKER_URL" in refused.stderr) == (2, True)
        assert server.stop() == 0


def test_a_coordinator_that_is_not_there_is_the_labs_fault_and_a_bad_url_the_users(settings):
    absent = run_farm("runs", FARM_URL=f"http://127.0.0.1:{free_port()}")
    assert (absent.returncode, "cannot reach the coordinator" in absent.stderr) == (3, True)
    assert run_farm("runs", FARM_URL="localhost:8000").returncode == 2


def test_a_token_is_printed_alone_once_and_stored_only_as_a_hash(settings):
    (token,) = run_farm("token", "create", "ana", "--role", "user").stdout.splitlines()
    stored = b"".join(path.read_bytes() for path in settings.home.glob("farm.db*"))
    assert b"ana" in stored and token.encode() not in stored
    again = run_farm("token", "create", "ana", "--role", "user")
    assert (again.returncode, again.stdout) == (2, "")
