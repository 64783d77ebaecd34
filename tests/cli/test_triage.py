"""From a real failure to an answer, as a user types it."""

import os
import subprocess
from contextlib import closing

import pytest

from farm.store.database import Database
from farm.store.runs import load_summary
from tests.support.command import FARM, farm, farm_json, verdicts
from tests.support.harness import python_with
from tests.support.jobs import JOBS
from tests.support.services import wait_until

FIX = ("2023.0.0", "2023.3.0")
PASTED = """\
My keypoint net stopped loading, please help
\x1b[31m[ ERROR ]\x1b[0m Exception from src/inference/src/core.cpp:77:\r
[GPU] ProgramBuilder build failed!\r
[GPU] Reason: Unsupported onednn dnnl::memory::desc find_for            08:05 11-Mar-25\r
mat. ndims: 4, inner_nblks: 2, inner_blks: (blk 8, idx 0) (blk 2, idx 1) , strides_or\r
der : 0 1 2 3 , stride_value : 96 48 16 16\r
"""


def reduction_so_far(settings, run):
    with closing(Database(settings)) as database, database.read() as connection:
        return load_summary(connection, run).reduction


def test_f32_is_found_for_a_job_that_never_named_it_and_then_comes_with_matches_and_reports(
    settings, tmp_path
):
    model = JOBS / "gpu-f16-score-head" / "score_head.xml"
    farm("submit", model, "--openvino", "2023.3", "--device", "virtual-arc-a770")
    found = {one["change"]: one for one in farm_json("workarounds", 1)["workarounds"]}
    code = 'core.compile_model(model, "GPU", {"INFERENCE_PRECISION_HINT": "f32"})'
    assert [found["f32 precision"][key] for key in ("code", "verdict", "attempts")] == [code, "compiles", 3]
    assert {"an upgrade to 2024.0.0", "a downgrade to 2023.1.0", "the CPU"} < found.keys()
    assert "the throughput hint" not in found
    assert f"outputs are unchecked): `{code}`" in farm("report", 1, "--format", "markdown").stdout

    (tmp_path / "report.txt").write_text(PASTED)
    [match] = farm_json("match", tmp_path / "report.txt")["matches"]
    assert match["job"] == "score_head"
    assert [(one["type"], one["after"]) for one in match["changes"]] == [
        ("regressed", "2023.2.0"),
        ("fixed", "2024.0.0"),
    ]
    assert code in farm("match", "-", input=PASTED).stdout
    assert farm_json("match", "-", input=PASTED.partition("[GPU] Reason")[0]) == {"matches": []}


def test_an_interrupted_reduction_leaves_its_best_and_goes_on_to_the_wrong_layer(settings, tmp_path):
    farm("submit", JOBS / "cpu-model-wrong-values" / "job.yaml", "--openvino", ",".join(FIX))
    folder = tmp_path / "small"
    with subprocess.Popen([*FARM, "reduce", "1", "-o", folder], stderr=subprocess.PIPE, text=True) as first:
        first.stderr.readline()
        wait_until(lambda: reduction_so_far(settings, 2), "a first result", seconds=600)
        first.terminate()
        assert f"`farm reduce 2 -o {folder}` goes on" in first.stderr.read()
    assert first.returncode == 130
    assert "Tanh" in (folder / "model.xml").read_text()

    found = farm_json("reduce", 2, "-o", folder)["reduction"]
    assert (found["operations"], found["layer"], found["confirmed"]) == (2, "Maximum_49", True)
    [comment] = {farm("report", run, "--format", "markdown").stdout for run in (1, 2)}
    assert "**Fixed between" in comment and (folder / "repro.py").read_text() in comment
    wrong = farm_json("report", 1)["rows"][0]["cells"][0]
    assert f"[farm] {wrong['message']}\n[farm] [0, " in farm("log", 1, wrong["id"]).stdout
    assert verdicts(farm_json("submit", folder / "job.yaml")) == [["fail", "pass"]]
    wrong, right = (
        subprocess.run(
            [python_with(one), folder / "repro.py"], capture_output=True, env={**os.environ, "CI": "true"}
        )
        for one in FIX
    )
    assert b"Maximum_49 differs" in wrong.stderr
    assert (wrong.returncode, right.returncode) == (1, 0)


def test_what_cannot_be_searched_is_refused_with_the_way_out(settings, tmp_path):
    job = tmp_path / "job.yaml"
    job.write_text("openvino: none\ncommand: 'true'\nvariants: {good: {}, bad: {command: 'false'}}")
    good, _ = (row["cells"][0]["id"] for row in farm_json("submit", job)["rows"])
    (tmp_path / "binary").write_bytes(b"\0\1")
    for args, told in [
        (("workarounds", 9), "there is no run 9"),
        (("workarounds", 1, "--cell", 99), "has no cell 99"),
        (("workarounds", 1, "--cell", good), "does not fail"),
        (("reduce", 1, "-o", tmp_path / "new"), "only a model can be cut"),
        (("reduce", 1, "-o", tmp_path), "holds other files"),
        (("reduce", 1, "-o", tmp_path / "new", "--budget", "soon"), "not a length of time"),
        (("match", tmp_path / "absent"), "cannot read it"),
        (("match", tmp_path / "binary"), "not UTF-8"),
    ]:
        assert told in farm(*args, code=2).stderr


@pytest.mark.parametrize("command", [["match"], ["new", "--from-report"]])
def test_a_bug_report_may_hold_4_mib_and_no_more(settings, tmp_path, command):
    report = tmp_path / "report.txt"
    report.write_text(" " * (4 << 20))
    farm(*command, report)
    report.write_text(" " * (4 << 20) + "x")
    assert "4 MiB at most" in farm(*command, report, code=2).stderr


def test_a_job_can_be_drafted_from_a_report_on_stdin(settings):
    draft = farm("new", "--from-report", "-", input=PASTED).stdout
    assert "name: job" in draft and "Unsupported onednn" in draft
