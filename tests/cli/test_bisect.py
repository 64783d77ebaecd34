"""`farm bisect` on real OpenVINO wheels."""

import httpx
import pytest

from tests.support.command import farm, farm_json
from tests.support.indexes import make_wheel, use_only
from tests.support.lab import serving
from tests.support.nightlies import BAD, GOOD, SCATTER
from tests.support.services import wait_until


def changes(report):
    return [(one["type"], one["before"], one["after"]) for row in report["rows"] for one in row["changes"]]


@pytest.fixture
def package_job(nightlies, monkeypatch, tmp_path):
    """A package that breaks in the third of its five versions."""
    use_only(monkeypatch, nightlies.index.url)
    for minor in range(5):
        make_wheel(tmp_path / "wheels", "farm-test-dial", f"1.{minor}", f"WORKS = {minor < 2}")
    (tmp_path / "repro.py").write_text(
        "import farm_test_dial\nassert farm_test_dial.WORKS, 'the dial is stuck'\n"
    )
    (tmp_path / "job.yaml").write_text(
        "script: repro.py\nopenvino: none\nindexes: [wheels]\npackages: {farm-test-dial: [1.0, 1.4]}\n"
    )
    return tmp_path / "job.yaml"


def test_a_regression_is_narrowed_to_two_nightlies_around_a_missing_day_and_a_corrupt_wheel(nightlies):
    days = {day: nightlies.publish(GOOD if day < 5 else BAD, day, BAD) for day in (1, 2, 3, 5, 6)}
    (corrupt,) = nightlies.index.folder.glob(f"*{days[1]}*")
    corrupt.write_bytes(corrupt.read_bytes()[:200])
    report = farm_json(
        "bisect", SCATTER, "--openvino", f"{GOOD}..{BAD}", "--nightly", "--fail-on", "regression", code=1
    )
    assert changes(report) == [("regressed", days[3], days[5])]
    (change,) = report["rows"][0]["changes"]
    assert (change["gap"], change["confirmed"], change["first_release"]) == ([], True, BAD)
    told = " ".join(farm("report", report["run"]).stdout.split())
    assert f"Last good: {days[3]}, build {GOOD}-" in told
    assert "openvino/compare/" in told
    assert f"The first release that has the regression in {days[5]} is {BAD}." in told


def test_a_nightly_index_that_is_down_is_named(nightlies):
    nightlies.index.status = 503
    assert "FARM_NIGHTLY_INDEX" in farm("bisect", SCATTER, "--nightly", code=3).stderr


def test_a_package_is_bisected_and_a_second_bisect_runs_nothing(package_job):
    assert changes(farm_json("bisect", package_job, "--parallel", 2)) == [("regressed", "1.1", "1.2")]
    again = farm_json("bisect", package_job, "--parallel", 2)
    assert all(cell["reused"] for cell in again["rows"][0]["cells"])
    assert "across: openvino" in farm("bisect", package_job, "--nightly", code=2).stderr


def test_a_change_of_an_earlier_run_is_bisected_over_the_versions_that_it_left_out(settings, package_job):
    coarse = farm_json("submit", package_job)
    cell = coarse["rows"][0]["changes"][0]["after_cell"]
    with serving(settings.home) as server:
        headers = {"Authorization": f"Bearer {server.token('ci', 'user')}"}
        with httpx.Client(base_url=f"{server.url}/api/v1", headers=headers, trust_env=False) as api:
            assert api.post("/runs/1/bisect", params={"cell": 999}).status_code == 422
            run = api.post("/runs/1/bisect", params={"cell": cell}).json()["run"]
            wait_until(lambda: api.get(f"/runs/{run}").json()["state"] == "done", "the bisect")
            assert changes(api.get(f"/runs/{run}").json()) == [("regressed", "1.1", "1.2")]
