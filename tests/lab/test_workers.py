"""A coordinator, Redis and a worker, each a real process."""

import hashlib
import json
import os
import signal
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import pytest
import redis

from farm.client.broker import queue_of
from farm.coordinator.operations import lab as operations
from farm.coordinator.operations import runs
from farm.records.errors import InputError
from farm.records.lab import State
from tests.lab.chaos import JUNK
from tests.support.command import FARM
from tests.support.lab import environment, joined, run_farm
from tests.support.relay import Relay
from tests.support.sandboxes import NO_SANDBOX
from tests.support.services import wait_until

QUICK = "openvino: none\ncommand: echo hello\n"


@pytest.fixture(scope="module")
def relay(lab):
    return lab.add(Relay(urlsplit(lab.server.url).port))


@pytest.fixture(scope="module")
def worker(lab, relay):
    options = "--device", "cpu", "--slots", "1"
    variables = {"FARM_URL": f"http://127.0.0.1:{relay.port}", "FARM_CACHE": lab.folder / "cache"}
    return joined(lab.worker("nuc", *options, **variables))


def only_cell(lab, run):
    ((cell,),) = (row.cells for row in lab.report(run).rows)
    return cell


def start_waiting(lab, worker):
    """A run whose repro passes when the returned process is ended."""
    run = lab.submit("openvino: none\ncommand: sleep 555; echo awake\n")

    def sleeper():
        with suppress(psutil.NoSuchProcess):
            below = psutil.Process(worker.process.pid).children(recursive=True)
            return next((one for one in below if one.name() == "sleep"), None)

    return run, wait_until(sleeper, "the repro to start")


def test_the_same_commands_work_through_farm_url_and_a_file_travels_once(lab, worker, relay):
    model = os.urandom(3_000_000)
    (lab.folder / "big model.bin").write_bytes(model)
    job = lab.folder / "job.yaml"
    job.write_text(
        "openvino: none\nfiles: [big model.bin]\ncommand: sha256sum big*; seq 30000; exit $CODE\n"
        "variants: {good: {env: {CODE: '0'}}, bad: {env: {CODE: '4'}}}\n"
    )
    before = relay.carried["replies"]
    done = lab.farm("submit", job, "--json", "--fail-on", "failure")
    assert done.returncode == 1, done.stderr
    report = json.loads(done.stdout)
    good, bad = (row["cells"][0] for row in report["rows"])
    assert [(one["verdict"], one["host"]) for one in (good, bad)] == [("pass", "nuc"), ("fail", "nuc")]
    assert len(model) < relay.carried["replies"] - before < 2 * len(model)
    log = lab.farm("log", report["run"], bad["id"]).stdout
    assert log.startswith(hashlib.sha256(model).hexdigest()) and log.endswith("\n30000\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("device: arc-a770", r"job.yaml:3: no worker has .* The farm has cpu"),
        ("network: true", "allows `network`"),
        ("indexes: http://127.0.0.1:{port}/simple", "allows `indexes`"),
    ],
)
def test_a_job_that_no_worker_can_take_is_refused_at_submission(lab, worker, relay, line, message):
    with pytest.raises(InputError, match=message):
        lab.submit(QUICK + line.format(port=relay.port))


def test_cancel_ends_the_running_process(lab, worker):
    run, sleeper = start_waiting(lab, worker)
    lab.remote.ask(runs.cancel, run)
    wait_until(lambda: not sleeper.is_running(), "the repro to end", 30)
    assert only_cell(lab, run).verdict == "cancelled"


def test_a_drained_worker_finishes_its_cell_and_the_next_waits_visibly(lab, worker):
    first, sleeper = start_waiting(lab, worker)
    assert "draining: new fan" in lab.farm("lab", "drain", "nuc", "--reason", "new fan").stdout
    second = lab.submit(QUICK)
    assert [cell.run for cell in lab.status("nuc").devices[0].running] == [first]
    sleeper.terminate()
    assert only_cell(lab, first).verdict == "pass"
    (waiting,) = wait_until(lambda: lab.remote.ask(operations.lab_status).queue, "the queue")
    assert (waiting.run, waiting.reason) == (second, "cpu on nuc is draining (new fan)")
    lab.remote.ask(operations.bring_online, "nuc")
    assert only_cell(lab, second).verdict == "pass"


def test_malformed_messages_do_not_stop_a_worker(lab, worker):
    with redis.from_url(lab.redis.url) as client:
        client.lpush(queue_of("nuc"), *JUNK)
    assert only_cell(lab, lab.submit(QUICK)).verdict == "pass"


def test_a_result_outlives_the_worker_that_could_not_hand_it_in(lab, worker, relay):
    run, sleeper = start_waiting(lab, worker)
    relay.cut()
    sleeper.terminate()
    wait_until(
        lambda: [p for p in (lab.folder / "nuc").glob("spool/*/*.json") if p.stat().st_size], "the spool"
    )
    worker.kill()
    relay.mend()
    joined(worker.start())
    assert only_cell(lab, run).verdict == "pass"  # Run again, it would sleep on.


def test_a_command_that_follows_a_run_outlasts_the_coordinator(lab, worker):
    run, sleeper = start_waiting(lab, worker)
    variables = environment(lab.variables | {"FARM_HOME": lab.folder / "user"})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*FARM, "resume", str(run), "--json"], env=variables, text=True, **pipes
    ) as follower:
        assert "attempts" in follower.stderr.readline()
        lab.server.kill()
        sleeper.terminate()
        lab.server.start()
        assert json.load(follower.stdout)["rows"][0]["cells"][0]["verdict"] == "pass"
    assert follower.returncode == 0


def test_a_worker_that_is_stopped_gives_its_cell_back_at_no_cost(lab, worker):
    run, sleeper = start_waiting(lab, worker)
    assert worker.stop(signal.SIGTERM) == 0
    wait_until(lambda: not sleeper.is_running(), "the repro to end", 30)
    progress = lab.remote.ask(runs.progress, run)
    assert (progress.finished, progress.total, progress.running) == (0, 1, ())
    assert lab.status("nuc").state is State.OFFLINE
    lab.remote.ask(runs.cancel, run)
    joined(worker.start())


def test_a_worker_needs_the_sandbox_unless_its_operator_opts_out(lab, tmp_path):
    variables = {"FARM_URL": lab.server.url, "FARM_TOKEN": "wrong", "FARM_HOME": tmp_path}
    refused = run_farm("worker", "--device", "cpu", prefix=NO_SANDBOX, **variables)
    assert (refused.returncode, "FARM_SANDBOX=off" in refused.stderr) == (2, True)
    went_on = run_farm("worker", "--device", "cpu", prefix=NO_SANDBOX, FARM_SANDBOX="off", **variables)
    assert (went_on.returncode, "token is unknown or revoked" in went_on.stderr) == (2, True)


def test_a_revoked_worker_exits_and_leaves_the_farm(lab, worker):
    assert run_farm("token", "revoke", "nuc", **lab.server.variables).returncode == 0
    assert worker.process.wait(60) == 2
    assert lab.status("nuc") is None
