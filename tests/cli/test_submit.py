"""The main job, as a user types it."""

import csv
import io
import json
import os
import shlex
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.command import FARM, farm, farm_json, verdicts, write_job
from tests.support.jobs import JOBS
from tests.support.servers import serving
from tests.support.services import wait_until

REGRESSION = (JOBS / "cpu-scatter-update-scalar-index" / "job.yaml", "--openvino", "2024.2,2024.3")
RELU = """
import numpy as np, openvino as ov
from openvino import opset8 as ops
x = ops.parameter([2], np.float32)
compiled = ov.Core().compile_model(ov.Model([ops.{op}(x)], [x]), "{device}")
out = compiled([np.array([-1, 4], np.float32)])[0]
"""


def only_cell(report):
    [[cell]] = [row["cells"] for row in report["rows"]]
    return cell


def test_a_regression_is_told_stored_reused_and_exported(settings, tmp_path):
    printed = farm("submit", *REGRESSION).stdout
    assert "Regressed in 2024.3.0" in printed
    assert "do not support scalar input" in Path(printed.split("Page: ")[1].strip()).read_text()

    again = farm_json(
        "submit", *REGRESSION, "--fail-on", "regression", "--html", tmp_path / "page.html", code=1
    )
    assert (again["run"], again["state"], again["html"]) == (2, "done", str(tmp_path / "page.html"))
    good, bad = again["rows"][0]["cells"]
    assert [(c["verdict"], c["attempts"], c["reused"], c["witnessed"]) for c in (good, bad)] == [
        ("pass", 3, True, True),
        ("fail", 3, True, True),
    ]
    assert "Traceback" in farm("log", 2, bad["id"]).stdout
    assert [run["run"] for run in farm_json("runs")["runs"]] == [2, 1]
    assert len(list(csv.reader(io.StringIO(farm("report", 1, "--format", "csv").stdout)))) == 3
    assert (
        ElementTree.fromstring(farm("report", 1, "--format", "junit").stdout).find(".//failure") is not None
    )
    assert "openvino==2024.3.0" in farm("report", 1, "--format", "markdown").stdout

    rerun = only_cell(farm_json("rerun", 1, farm_json("report", 1)["rows"][0]["cells"][1]["id"]))
    assert (rerun["signature"], rerun["reused"]) == (bad["signature"], False)
    shell = farm("rerun", 2, bad["id"], "--shell", input="python repro.py 2>&1; exit 7\n", code=7)
    assert "do not support scalar input" in shell.stdout


@pytest.mark.parametrize(
    ("job", "script", "kind"),
    [
        ("", RELU.format(op="sqrt", device="CPU") + "print(out)", "nan"),
        ("bug: lane lost", "print('warning: lane lost')", "log"),
        ("", "import atexit, ctypes; atexit.register(ctypes.string_at, 0)", "crash"),
    ],
    ids=["prints NaN", "logs the bug", "crashes at exit"],
)
def test_a_script_can_fail_without_saying_so(settings, tmp_path, job, script, kind):
    cell = only_cell(farm_json("submit", write_job(tmp_path, f"openvino: 2025.4.1\n{job}", script)))
    assert (cell["verdict"], cell["kind"]) == ("fail", kind)


def test_a_script_that_checks_its_outputs_earns_compiles_on_a_virtual_gpu(settings, tmp_path):
    script = RELU.format(op="relu", device="GPU.1") + "assert out.tolist() == [0, 4]"
    job = write_job(tmp_path, "openvino: 2025.4.1\ndevice: [cpu, virtual-iris-xe]", script)
    assert verdicts(farm_json("submit", job)) == [["pass"], ["compiles"]]


def test_benchmark_app_runs_as_a_command(settings, tmp_path):
    for suffix in ("xml", "bin"):
        (tmp_path / f"net.{suffix}").write_bytes((JOBS / "gpu-control" / f"matmul.{suffix}").read_bytes())
    job = "command: benchmark_app -m net.xml -d {device} -niter 10\n"
    job += "openvino: 2025.4.1\ndevice: cpu, virtual-iris-xe"
    assert verdicts(farm_json("submit", write_job(tmp_path, job))) == [["pass"], ["compiles"]]


def test_an_exception_is_not_hidden_by_a_pipe(settings, tmp_path):
    (tmp_path / "repro.py").write_text("raise RuntimeError('bad stride')")
    job = write_job(tmp_path, "openvino: none\ncommand: python repro.py | cat")
    assert only_cell(farm_json("submit", job))["message"] == "bad stride"


def test_a_mistake_is_refused_before_anything_runs(settings, tmp_path):
    job = write_job(tmp_path, "openvino: 2025.4.1\ndevice: virtual-arc770", "pass")
    assert 'job.yaml:2: unknown device "virtual-arc770". Did you mean' in farm("submit", job, code=2).stderr
    assert farm_json("runs") == {"runs": []}


def test_a_run_in_which_nothing_could_be_tested_is_no_answer(settings, tmp_path):
    job = write_job(tmp_path, "openvino: 2025.4.1", "from openvino import opset99")
    assert verdicts(farm_json("submit", job, code=3)) == [["untestable"]]


def test_a_home_that_cannot_be_written_gets_a_clear_error(settings, tmp_path):
    (tmp_path / "file").touch()
    done = farm("runs", code=3, env=os.environ | {"FARM_HOME": str(tmp_path / "file" / "home")})
    assert "FARM_HOME" in done.stderr


def test_two_submits_at_once_both_work(settings, tmp_path):
    job = write_job(tmp_path, "openvino: none\nvariants: {a: {}, b: {env: {A: 1}}}", "pass")
    both = [
        subprocess.Popen([*FARM, "submit", job, "--json", "--fresh"], stdout=subprocess.PIPE) for _ in "ab"
    ]
    reports = [json.loads(process.communicate()[0]) for process in both]
    assert sorted((report["run"], verdicts(report)) for report in reports) == [
        (n, [["pass"]] * 2) for n in (1, 2)
    ]


def sleepers(mark):
    return [one for one in psutil.process_iter(["cmdline"]) if one.info["cmdline"] == ["sleep", mark]]


@pytest.fixture
def half_done(settings, tmp_path, request, monkeypatch):
    """A run whose first cell has passed and whose second sleeps. Gives its process and the sleep's mark."""
    # Slots of its own: a test that needs the whole host would hold one while it waits for the sleep.
    monkeypatch.setenv("FARM_CACHE", str(tmp_path / "cache"))
    mark = f"600.{os.getpid()}"
    job = f"openvino: none\ncommand: 'true'\nvariants: {{quick: {{}}, slow: {{command: sleep {mark}}}}}"
    process = subprocess.Popen([*FARM, "submit", write_job(tmp_path, job)], stderr=subprocess.PIPE, text=True)
    request.addfinalizer(process.kill)
    wait_until(lambda: sleepers(mark) and verdicts(farm_json("report", 1))[0] == ["pass"], "the first cell")
    return process, mark


@pytest.mark.parametrize(
    ("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)], ids=["Ctrl-C", "kill -9"]
)
def test_an_interrupted_run_leaves_nothing_behind_and_resumes(half_done, request, how, code):
    process, mark = half_done
    process.send_signal(how)
    assert process.wait() == code
    wait_until(lambda: not sleepers(mark), "the repro to end", 10)
    first = farm_json("report", 1)["rows"][0]["cells"][0]

    resumed = subprocess.Popen([*FARM, "resume", "1", "--json"], stdout=subprocess.PIPE)
    request.addfinalizer(resumed.kill)
    # Not SIGTERM, which a shutdown may have sent, so that the cell would run again.
    wait_until(lambda: sleepers(mark), "the second cell to start again")[0].send_signal(signal.SIGUSR1)
    report = json.loads(resumed.communicate(timeout=60)[0])
    assert (report["state"], report["rows"][0]["cells"][0], verdicts(report)[1]) == ("done", first, ["fail"])


def test_cancel_from_another_terminal_ends_the_run_and_its_processes(half_done):
    process, mark = half_done
    assert farm_json("cancel", 1)["state"] == "cancelled"
    assert process.wait() == 3
    assert sleepers(mark) == []
    assert verdicts(farm_json("report", 1)) == [["pass"], ["cancelled"]]


def test_a_detached_run_goes_on_by_itself(settings, tmp_path):
    assert farm_json("submit", write_job(tmp_path, "openvino: none", "pass"), "--detach")["run"] == 1
    wait_until((settings.home / "reports" / "1.html").exists, "the page")
    assert verdicts(farm_json("report", 1)) == [["pass"]]


@pytest.mark.parametrize("command", ["submit", "bisect"])
def test_a_detached_run_cannot_be_a_gate(settings, tmp_path, command):
    job = write_job(tmp_path, "openvino: none", "pass")
    assert "farm resume" in farm(command, job, "--detach", "--fail-on", "failure", code=2).stderr
    assert farm_json("runs") == {"runs": []}


def test_a_log_replays_no_escape_codes(settings, tmp_path):
    script = r"print('\x1b[31mred\x1b[0m \x1b]0;a title\x07text\x1b[2J')"
    cell = only_cell(farm_json("submit", write_job(tmp_path, "openvino: none", script)))
    assert farm("log", 1, cell["id"]).stdout == "red text\n"


def test_a_script_whose_name_is_shell_code_runs_and_its_name_stays_text(settings, tmp_path):
    script = tmp_path / "a $(touch x);'.py"
    script.write_text("import os; raise RuntimeError(f'x was made: {os.path.exists(\"x\")}')")
    cell = only_cell(farm_json("submit", script, "--openvino", "none", cwd=tmp_path))
    assert (cell["message"], (tmp_path / "x").exists()) == ("x was made: False", False)
    assert (
        shlex.join(["python", script.name]) in farm("report", 1, "--format", "markdown").stdout.splitlines()
    )


def test_a_cell_reads_a_model_that_was_fetched_from_a_hugging_face_hub(settings, tmp_path, monkeypatch):
    commit, file = "c" * 40, {"type": "file", "path": "onnx/a.txt", "size": 7, "oid": "1" * 40}
    siblings = [{"rfilename": file["path"]}]
    pages = {
        "/api/models/org/net/revision/main": {"id": "org/net", "sha": commit, "siblings": siblings},
        f"/api/models/org/net/tree/{commit}": [file],
        f"/org/net/resolve/{commit}/onnx/a.txt": b"weights",
    }
    job = "openvino: none\ncommand: grep weights net/onnx/a.txt\nfetch: {net: hf://org/%s}"
    with serving(pages) as (url, _):
        for name, value in (("HF_ENDPOINT", url), ("HF_HOME", tmp_path), ("FARM_CACHE", tmp_path / "cache")):
            monkeypatch.setenv(name, str(value))
        assert verdicts(farm_json("submit", write_job(tmp_path, job % "net"))) == [["pass"]]
        assert "does not exist" in farm("submit", write_job(tmp_path, job % "none"), code=2).stderr
