"""A run moves between two farms, and is deleted."""

import json
import socket
import sqlite3
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from farm.cli import running, transfer
from farm.cli.session import ask
from farm.coordinator import operations
from farm.records.errors import InputError
from farm.records.formats import Format
from tests.support.command import farm, farm_json, verdicts, write_job

JOB = "name: moved\nopenvino: none\ncommand: cat note.txt; test $FLAG = 1\n"
JOB += "variants: {good: {env: {FLAG: 1}}, bad: {env: {FLAG: 0}}}"


@pytest.fixture
def job(settings, tmp_path):
    (tmp_path / "note.txt").write_text("a note\n")
    return write_job(tmp_path, JOB)


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    return lambda: monkeypatch.setenv("FARM_HOME", str(tmp_path / "other"))


def without_local_numbers(report):
    rows = [[cell | {"id": 0, "host": ""} for cell in row["cells"]] for row in report["rows"]]
    return report | {"run": 0, "html": "", "imported": None, "rows": rows}


def test_an_imported_run_reads_the_same_reruns_and_is_never_reused(job, tmp_path, elsewhere):
    original = farm_json("submit", job)
    comment = ask(operations.results.rendered, 1, Format.MARKDOWN)
    transfer.export(1, tmp_path / "run.zip")
    elsewhere()
    imported = farm_json("import", tmp_path / "run.zip")
    assert imported["imported"] and without_local_numbers(imported) == without_local_numbers(original)
    assert ask(operations.results.rendered, 1, Format.MARKDOWN) == comment
    bad = imported["rows"][1]["cells"][0]["id"]
    assert "a note" in farm("log", 1, bad).stdout

    own = farm_json("submit", job)
    assert not any(cell["reused"] for row in own["rows"] for cell in row["cells"])
    assert verdicts(farm_json("rerun", 1)) == [["pass"], ["fail"]]
    assert verdicts(farm_json("rerun", 1, bad)) == [["fail"]]
    for operation in (operations.runs.resume, operations.triage.workarounds):
        with pytest.raises(InputError, match="was imported"):
            ask(operation, 1)

    transfer.import_(tmp_path / "run.zip")
    assert [one.run for one in ask(operations.results.list_runs).runs] == [4, 3, 2, 1]
    transfer.files(1, tmp_path / "out")
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {
        "job.yaml": JOB,
        "note.txt": "a note\n",
    }


def test_an_export_hides_what_a_comment_hides_and_then_refuses_a_rerun(settings, tmp_path, elsewhere):
    script = "import os\napi_key = 'private-key'\nprint(os.environ['WORD'], '/home/private/a/b.xml')\nexit(1)"
    text = "openvino: none\nissue: https://private.example/1\nenv: {WORD: private-value, PLACE: private}"
    farm("submit", write_job(tmp_path, text, script))
    transfer.export(1, tmp_path / "run.zip")
    with ZipFile(tmp_path / "run.zip") as archive:
        everything = b"".join(map(archive.read, archive.namelist())).decode()
    assert "b.xml" in everything
    assert [one for one in ("private", str(tmp_path), f'"{socket.gethostname()}"') if one in everything] == []
    elsewhere()
    transfer.import_(tmp_path / "run.zip")
    with pytest.raises(InputError, match=r"hid WORD, PLACE, a secret in repro\.py"):
        running.rerun(1)


def test_deleting_keeps_what_later_runs_use_until_they_go_too(job, settings):
    farm("submit", job)
    later = farm_json("submit", job)
    assert "add --yes" in farm("delete", 1, code=2).stderr
    assert ask(operations.transfer.delete_run, 1).kept_attempts > 0
    with pytest.raises(InputError, match="there is no run 1"):
        ask(operations.results.report, 1)
    assert farm_json("report", 2) == later
    assert "a note" in farm("log", 2, later["rows"][1]["cells"][0]["id"]).stdout
    assert all(cell["reused"] for row in farm_json("submit", job)["rows"] for cell in row["cells"])

    for run in (3, 2):
        transfer.delete(run, yes=True)
    database = sqlite3.connect(settings.home / "farm.db")
    for table in ("cells", "attempts", "links", "setups"):
        assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
    assert [*settings.home.glob("files/??/*"), *settings.home.glob("reports/*")] == []
    assert farm_json("submit", job)["run"] == 4


def test_a_damaged_or_hostile_export_is_refused_and_leaves_no_run(job, tmp_path, elsewhere):
    farm("submit", job)
    transfer.export(1, tmp_path / "run.zip")
    with ZipFile(tmp_path / "run.zip") as archive:
        good = {name: archive.read(name) for name in archive.namelist()}
    record = json.loads(good["run.json"])

    def changed(**fields):
        return good | {"run.json": json.dumps(record | fields)}

    elsewhere()
    for members, told in [
        ({"repro.py": ""}, "no export of a run"),
        (good | {"../evil": ""}, "leads out"),
        (good | {"/etc/evil": ""}, "leads out"),
        (good | {"run.json": "{"}, "not JSON"),
        (good | {list(good)[-1]: "other"}, "has been changed"),
        (changed(format=2), "newer farm"),
        (changed(state="running"), "do not fit"),
        (changed(created="0001-01-01T00:00:00+05:00"), "cannot read 'created'"),
        (changed(finished="9999-12-31T23:59:59"), "cannot read 'finished'"),
        (changed(changes=[[998, 999, "fixed"]]), "do not fit"),
        (changed(cells=record["cells"] * 2), "do not fit"),
        (
            changed(job=record["job"] | {"files": {"../evil": record["job"]["files"]["note.txt"]}}),
            "cannot read",
        ),
    ]:
        with ZipFile(tmp_path / "bad.zip", "w", ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        with pytest.raises(InputError, match=told):
            transfer.import_(tmp_path / "bad.zip")
    with pytest.raises(InputError, match="not a zip"):
        transfer.import_(job)
    assert ask(operations.results.list_runs).runs == ()
