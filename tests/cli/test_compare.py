"""`farm compare`, on real releases."""

import shutil
from xml.etree import ElementTree

import pytest

from tests.support.command import farm, farm_json, write_job
from tests.support.indexes import make_wheel
from tests.support.jobs import JOBS
from tests.support.nightlies import BAD, GOOD, SCATTER

GROWS = """
import openvino
held = b"x" * (openvino.SIZE << 20)
"""


def test_several_jobs_give_one_answer_in_every_format(settings, tmp_path):
    for name in ("net.xml", "net.bin"):
        shutil.copy(JOBS / "cpu-model-wrong-values" / name, tmp_path)
    write_job(tmp_path, "name: net\nmodel: net.xml\nprecision: f32\ncheck: [outputs, memory]")
    (tmp_path / "npu.yaml").write_text("command: 'true'\ndevice: npu-9")
    files = ["--junit", "out.xml", "--markdown", "out.md", "--html", "out.html"]
    jobs = [SCATTER.parent, "job.yaml", "npu.yaml"]
    found = farm_json(
        "compare", *jobs, "--from", GOOD, "--to", BAD, "--fail-on", "regression", *files, code=1, cwd=tmp_path
    )
    groups = {
        name: [(row["job"], row["run"]) for row in found[name]]
        for name in ("breaks", "fixed", "not_tested", "unchanged")
    }
    assert groups == {
        "breaks": [("scatter-update-scalar-index", 1)],
        "fixed": [],
        "not_tested": [("npu", None)],
        "unchanged": [("net", 2)],
    }
    [row] = found["unchanged"]
    after = row["after"]
    assert after["attempts"] == 2
    assert row["axes"] == {"device": "cpu", "precision": "f32"}
    assert after["difference"]["error"] < after["difference"]["limit"] == after["limit"]
    assert after["memory"]["baseline_bytes"] == row["before"]["peak_memory"] > 30 << 20
    junit = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [junit.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "scalar input" in (tmp_path / "out.md").read_text()
    assert "Traceback" in (tmp_path / "out.html").read_text()


def test_two_wheels_of_one_version_are_compared_in_the_order_given(settings, tmp_path):
    for name, size in (("old", 1), ("new", 100)):
        (tmp_path / name).mkdir()
        make_wheel(tmp_path / name, "openvino", "2099.1.0", f"SIZE = {size}")
    write_job(tmp_path, "check: memory", GROWS)
    found = farm_json("compare", ".", "--from", "old/", "--to", "new/", cwd=tmp_path)
    assert [row["after"]["kind"] for row in found["breaks"]] == ["memory"]
    assert "smaller" in farm("compare", ".", "--from", "new/", "--to", "old/", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (GOOD, GOOD, "nothing to compare"),
        (GOOD, "last 2", "--to: give one build"),
        ("2019.1", BAD, "--from: no OpenVINO"),
    ],
)
def test_builds_that_are_no_pair_are_refused(settings, before, after, said):
    assert said in farm("compare", SCATTER, "--from", before, "--to", after, code=2).stderr
