"""The real bugs in jobs/, on the versions around each of their changes. `make truth` runs every version."""

import shutil

import pytest

from tests.support.command import farm, farm_json
from tests.support.drivers import old_driver_debs
from tests.support.truth import BUGS, check_against_truth, truth_rows, versions_around_changes


@pytest.mark.parametrize("case", BUGS, ids=lambda case: case.name)
def test_a_real_bug_gives_its_measured_truth(settings, tmp_path, case):
    if any("driver" in row["axes"] for row in truth_rows(case)):
        farm("drivers", "add", "20.44", *old_driver_debs())
    versions = versions_around_changes(case)
    job = shutil.copytree(case, tmp_path / "case") / "job.yaml"
    if any(span[2] == "flaky" for row in truth_rows(case) for span in row["spans"]):
        # Among so few versions, no plain run may fail. The second attempt poisons the heap.
        job.write_text(job.read_text() + "repeat: 2\n")
    report = farm_json("submit", job, "--openvino", ",".join(versions))
    assert report["columns"] == versions
    assert check_against_truth(report, case) == []
