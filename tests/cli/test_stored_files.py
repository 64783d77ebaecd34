"""Damage to stored files is mended, nightlies that results rest on stay, and other users see nothing."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from farm.packages.catalogue import IndexCatalogue
from farm.records.settings import read_settings
from tests.support.command import farm, farm_json, verdicts, write_job
from tests.support.indexes import _Handler, make_wheel, serve_index, use_only
from tests.support.lab import Lab, joined

DAYS = [f"2099.1.0.dev2099010{day}" for day in range(1, 5)]
JOB = "name: job\ncommand: python -c 'import fake'\nopenvino: {}\n"


@pytest.fixture
def index(settings, tmp_path, monkeypatch):
    """The nightly index. The one release is a stand-in, and the cache is the test's own."""
    monkeypatch.setenv("FARM_CACHE", str(tmp_path / "cache"))
    with serve_index(tmp_path / "releases") as releases, serve_index(tmp_path / "nightlies") as nightlies:
        use_only(monkeypatch, releases.url)
        monkeypatch.setenv("FARM_NIGHTLY_INDEX", nightlies.url)
        publish(releases, "2098.1.0")
        yield nightlies


def publish(index, version, source=""):
    # No control can work on a stand-in. These crash, unlike the repro, so its failure still counts.
    files = {"fake.py": source, "numpy.py": "import os; os.abort()"}
    return make_wheel(index.folder, "openvino", version, None, files=files)


@pytest.fixture(params=["one machine", "lab"])
def anywhere(request, index, tmp_path, monkeypatch):
    """Gives the variables of each machine: first the coordinator's, and last the worker's."""
    if request.param == "one machine":
        yield [{"FARM_HOME": str(tmp_path / "home"), "FARM_CACHE": str(tmp_path / "cache")}]
        return
    machines = [
        {"FARM_HOME": str(tmp_path / "lab" / name), "FARM_CACHE": str(tmp_path / f"cache of {name}")}
        for name in ("coordinator", "worker")
    ]
    with Lab(tmp_path / "lab", FARM_CACHE=machines[0]["FARM_CACHE"]) as lab:
        joined(lab.worker("worker", FARM_CACHE=machines[1]["FARM_CACHE"]))
        for name, value in lab.variables.items():
            monkeypatch.setenv(name, value)
        yield machines


def damage(folder, pattern):
    """Keeps each file's size and time, as a failing disk does."""
    paths = [path for path in Path(folder).glob(pattern) if path.stat().st_size]
    for path in paths:
        status = path.stat()
        path.chmod(0o600)
        path.write_bytes(b"#" * status.st_size)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert paths


def clean(machines):
    for machine in machines:
        farm("clean", "--all", "--older-than", 0, env=os.environ | machine | {"FARM_URL": ""})


def listed(machine):
    settings = read_settings().model_copy(
        update={"home": Path(machine["FARM_HOME"]), "cache": Path(machine["FARM_CACHE"])}
    )
    return [build.version for build in IndexCatalogue(settings).nightlies()]


def test_submitting_again_mends_a_jobs_files_its_prepared_files_and_its_logs(anywhere, tmp_path):
    (folder := tmp_path / "job").mkdir()
    (folder / "make.py").write_text("open('made.txt', 'w').write('prepared')")
    script = (
        "print('it says', open('made.txt').read()); raise SystemExit(open('made.txt').read() != 'prepared')"
    )
    job = write_job(folder, "openvino: 2098.1.0\nprepare: make.py", script)
    assert verdicts(farm_json("submit", job)) == [["pass"]]
    damage(anywhere[0]["FARM_HOME"], "files/??/*")
    damage(anywhere[-1]["FARM_CACHE"], "files/*")
    report = farm_json("submit", job)
    assert verdicts(report) == [["pass"]]
    assert "it says prepared" in farm("log", report["run"], report["rows"][0]["cells"][0]["id"]).stdout


@pytest.mark.parametrize("hashes", [True, False])
def test_the_nightlies_of_a_change_outlast_the_index_and_every_clean(
    anywhere, index, tmp_path, hashes, monkeypatch
):
    if not hashes:
        monkeypatch.setattr(
            _Handler, "_link", lambda _, path: f'<a href="../../files/{path.name}">{path.name}</a>'
        )
    wheels = [publish(index, day, "raise ValueError('broken')" * (day >= DAYS[2])) for day in DAYS]
    job = write_job(tmp_path, JOB.format(DAYS))
    assert verdicts(farm_json("submit", job)) == [["pass", "pass", "fail", "fail"]]
    for wheel in wheels:
        wheel.unlink()
    clean(anywhere)
    assert listed(anywhere[0]) == DAYS[1:3]
    job = write_job(tmp_path, JOB.format(DAYS[1:3]))
    assert verdicts(farm_json("submit", job, "--fresh")) == [["pass", "fail"]]


def test_a_watched_job_keeps_only_its_last_tested_nightly(index, tmp_path):
    machine = {"FARM_HOME": str(tmp_path / "home"), "FARM_CACHE": str(tmp_path / "cache")}
    farm("nightly", "add", write_job(tmp_path, JOB.format("latest")))
    for day in DAYS[:2]:
        wheel = publish(index, day)
        farm("nightly", "run")
        wheel.unlink()
    clean([machine])
    assert listed(machine) == [DAYS[1]]
    shutil.rmtree(tmp_path / "cache")
    publish(index, DAYS[2], "raise ValueError('broken')")
    assert f"Regressed in {DAYS[2]}" in farm("nightly", "run").stdout
    assert listed(machine) == DAYS[1:3]


def test_another_farms_clean_spares_the_nightlies_that_0_1_0_left_in_the_cache(index, tmp_path):
    wheels = [publish(index, DAYS[0]), publish(index, DAYS[1], "raise ValueError('broken')")]
    job = write_job(tmp_path, JOB.format(DAYS[:2]))
    farm("submit", job)
    shutil.rmtree(tmp_path / "home/files/builds")
    for path in (*wheels, *tmp_path.glob("cache/wheels/*/sha256")):
        path.unlink()
    clean([{"FARM_HOME": str(tmp_path / "other")}])
    assert verdicts(farm_json("submit", job, "--fresh")) == [["pass", "fail"]]


def test_a_damaged_wheel_gives_no_verdict_and_submitting_again_mends_it(index, tmp_path):
    wheel = make_wheel(tmp_path / "job", "openvino", "2099.1.0", None, files={"fake.py": ""})
    job = write_job(wheel.parent, JOB.format(wheel.name))
    run = farm_json("submit", job)["run"]
    for damaged in (["cache/wheels/*/*.whl"], ["cache/wheels/*/*.whl", "home/files/??/*"]):
        shutil.rmtree(tmp_path / "cache/environments")
        for pattern in damaged:
            damage(tmp_path, pattern)
        assert verdicts(farm_json("submit", job, "--fresh")) == [["pass"]]
    assert verdicts(farm_json("report", run)) == [["pass"]]


def open_to_others(folder, secret):
    """The files that hold the secret, and that the owner's group or anybody can reach and read."""
    found = []
    for path in folder.iterdir():
        if not path.is_symlink() and path.stat().st_mode & 0o055:
            found += open_to_others(path, secret) if path.is_dir() else [path] * (secret in path.read_bytes())
    return found


def test_other_users_can_read_nothing_of_a_job_even_in_a_home_that_was_open(index, tmp_path):
    wheel = make_wheel(tmp_path / "job", "openvino", "2099.1.0", None, files={"fake.py": "'s3cret'"})
    job = write_job(wheel.parent, f"name: s3cret\nopenvino: {wheel.name}", "print('s3cret')")
    folders = [tmp_path / "home", tmp_path / "cache"]
    farm("submit", job, umask=0)
    assert [open_to_others(folder, b"s3cret") for folder in folders] == [[], []]
    with closing(sqlite3.connect(tmp_path / "home/farm.db")) as server:
        server.executescript("CREATE TABLE s3cret (a)")  # It lies in the -wal file for now.
        for path in [path for folder in folders for path in folder.rglob("*") if not path.is_symlink()]:
            path.chmod(path.stat().st_mode | 0o055)
        assert tmp_path / "home/farm.db-wal" in open_to_others(folders[0], b"s3cret")
        farm("runs")
        assert [open_to_others(folder, b"s3cret") for folder in folders] == [[], []]
