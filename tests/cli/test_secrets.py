"""A secret under `env` reaches the repro, and nothing that farm shows."""

import hashlib
import os
import re

import httpx
import pytest

from farm.judge.failures import LONGEST_MESSAGE
from farm.records.formats import Format
from tests.support.command import farm, farm_json, verdicts, write_job
from tests.support.lab import serving

SECRET, OF_VARIANT = "Zq81-made/up+value", "other-Kx55-value"
JOB = f"""\
name: private
openvino: none
bug: refused {SECRET}
env: {{HF_TOKEN: "{SECRET}", OMP_NUM_THREADS: 4}}
variants:
  short: {{env: {{LICENCE: {OF_VARIANT}}}}}
  long: {{env: {{PADDING: 1}}}}
"""
SCRIPT = f"""\
import hashlib, os, urllib.parse
token = os.environ["HF_TOKEN"]
assert hashlib.sha256(token.encode()).hexdigest() == "{hashlib.sha256(SECRET.encode()).hexdigest()}"
print("threads", os.environ["OMP_NUM_THREADS"], urllib.parse.quote(token, safe=""), dict(os.environ))
print("refused", token)
padding = "x" * {LONGEST_MESSAGE - 18} if "PADDING" in os.environ else os.environ["LICENCE"]
raise RuntimeError(f"refused {{padding}} {{token}}")
"""


@pytest.fixture
def job(settings, tmp_path):
    (folder := tmp_path / "job").mkdir()
    return write_job(folder, JOB, SCRIPT)


def assert_hidden(shown):
    assert [where for where, text in shown.items() if re.search("zq81|kx55", text, re.IGNORECASE)] == []


def test_no_command_page_or_answer_shows_a_secret_that_the_repro_printed(settings, job):
    shown = {"dry run": farm("submit", job, "--dry-run").stdout}
    report = farm_json("submit", job)
    cells = [row["cells"][0] for row in report["rows"]]
    assert (verdicts(report), [cell["matches_bug"] for cell in cells]) == ([["fail"]] * 2, [True] * 2)
    assert cells[0]["message"] == "refused <hidden> <hidden>"
    assert cells[1]["message"].endswith("x <hidden>…")
    cell = cells[0]["id"]
    shown |= {"submit": str(report), "log": farm("log", 1, cell).stdout, "terminal": farm("report", 1).stdout}
    assert "threads 4 <hidden>" in shown["log"]
    with serving(settings.home) as server:
        paths = ["/", "/runs/1", "/feed.atom", "/history?job=private", "/search?q=refused", "/api/v1/runs/1"]
        paths += [f"/runs/1/export?format={one}" for one in Format]
        paths += [f"/runs/1/cells/{cell}", f"/runs/1/cells/{cell}/log", f"/api/v1/runs/1/cells/{cell}"]
        paths += [f"/signatures/{cells[0]['signature']}"]
        shown |= {path: httpx.get(server.url + path).raise_for_status().text for path in paths}
        shown["remote log"] = farm("log", 1, cell, env=os.environ | {"FARM_URL": server.url}).stdout
    assert "OMP_NUM_THREADS: 4" in shown["/runs/1"] and shown["remote log"] == shown["log"]
    assert_hidden(shown)


def test_a_rerun_and_its_shell_get_the_real_value(job):
    cell = farm_json("submit", job)["rows"][0]["cells"][0]
    again = farm_json("rerun", 1, cell["id"])["rows"][0]["cells"][0]
    assert (again["message"], again["reused"]) == ("refused <hidden> <hidden>", False)
    assert SECRET in farm("rerun", 1, cell["id"], "--shell", input="echo $HF_TOKEN\nexit\n").stdout
