"""Bugs that raise no error: fallbacks, log lines, slowdowns and leaks."""

from tests.support.command import farm, farm_json, verdicts, write_job
from tests.support.indexes import make_wheel
from tests.support.jobs import JOBS

LOOP = """
import numpy as np, openvino as ov
from openvino import opset8 as ops
x = ops.parameter([50000], np.float32)
compiled = ov.Core().compile_model(ov.Model([ops.relu(x)], [x]), "CPU")
kept = []
for _ in range(300):
    out = compiled([np.ones(50000, np.float32)])[0]
    if __import__("os").environ.get("LEAK"):
        kept.append(out.copy())
"""


def changes(report):
    return [(one["type"], one["before"], one["after"]) for one in report["rows"][0]["changes"]]


def test_a_matrix_runs_across_a_package_with_no_openvino_and_shows_the_fix(settings, tmp_path):
    (tmp_path / "wheels").mkdir()
    line = "[CRITICAL ERROR] Kernel 'bn' removed due to usage of FP64 instructions"
    versions = {"1.10.200+gpu": f"print({line!r})", "1.13.10+xpu": "", "2.0.110+xpu": ""}
    for version, source in versions.items():
        make_wheel(tmp_path / "wheels", "farm-probe", version, source)
    job = f"openvino: none\nindexes: wheels\npackages: {{farm-probe: [{', '.join(versions)}]}}"
    report = farm_json("submit", write_job(tmp_path, job, "import farm_probe"))
    assert (report["across"], verdicts(report)) == ("farm-probe", [["fail", "pass", "pass"]])
    assert changes(report) == [("fixed", "1.10.200+gpu", "1.13.10+xpu")]


def test_a_torch_compile_script_with_a_bad_config_key_fails_as_a_fallback(settings):
    report = farm_json("submit", JOBS / "torch-silent-fallback" / "job.yaml", "--openvino", "2026.5.1")
    [cell] = report["rows"][0]["cells"]
    assert (cell["verdict"], cell["kind"]) == ("fail", "fallback")
    assert "PERFORMANCE_HINTS" in cell["message"]


def test_a_softmax_that_became_much_faster_is_found_by_bisecting(settings):
    report = farm_json("bisect", JOBS / "cpu-softmax-speed" / "job.yaml", "--openvino", "2024.2..2024.4")
    assert changes(report) == [("fixed", "2024.3.0", "2024.4.0")]
    slow, fast = report["rows"][0]["cells"][-2:]
    assert (slow["kind"], fast["speed"]["against"]) == ("slow", "2024.3.0")


def test_a_planted_leak_is_caught_and_a_sound_script_passes(settings, tmp_path):
    job = "openvino: 2025.4.1\ncheck: leak\nvariants: {sound: {}, leaky: {env: {LEAK: 1}}}"
    report = farm_json("submit", write_job(tmp_path, job, LOOP))
    assert [row["cells"][0]["kind"] for row in report["rows"]] == [None, "leak"]
    assert verdicts(report)[0] == ["pass"]


def test_a_warm_cell_is_judged_on_a_process_that_loads_the_cache(settings, tmp_path):
    job = write_job(tmp_path, "openvino: 2025.4.1\ncache: [cold, warm]", LOOP)
    assert verdicts(farm_json("submit", job)) == [["pass"], ["pass"]]


def test_a_failed_prepare_ends_the_run_with_its_log(settings, tmp_path):
    (tmp_path / "make.py").write_text("print('step 1 of 2'); raise SystemExit('no calibration data')")
    job = write_job(
        tmp_path, "model: made.xml\nopenvino: 2025.4.1\nprepare: {script: make.py, openvino: none}"
    )
    assert "step 1 of 2\nno calibration data" in farm("submit", job, code=3).stderr
