"""Scripts that print their result and exit with 0, on a real bug: integer division is wrong until 2026.5."""

import pytest

from farm.job.read.job_file import load_job
from farm.records.errors import InputError
from tests.support.command import farm, farm_json, verdicts, write_job
from tests.support.nightlies import BAD, GOOD

VERSIONS = "openvino: [2026.4.1, 2026.5.0]\n"
SECRET = "correct-horse-battery"
DIVIDE = """
import os, random, sys, time
import numpy as np
import openvino as ov
from openvino import opset13 as ops
a, b = ops.parameter([1], np.int32), ops.parameter([1], np.int32)
compiled = ov.Core().compile_model(ov.Model([ops.divide(a, b)], [a, b]), "CPU")
print(ov.get_version(), ov.__file__, object(), time.time(), random.random())
print("é on stderr", ov.get_version()[5] * 3 * ("stderr" in sys.argv), file=sys.stderr)
quotient = compiled([np.int32([-7]), np.int32([2])])[0][0]
os.system(f"echo $TOKEN quotient {quotient}")
"""


def test_every_format_shows_both_texts_and_no_secret(settings, tmp_path):
    job = write_job(tmp_path, f"{VERSIONS}check: stdout\nargs: stderr\nenv: {{TOKEN: {SECRET}}}", DIVIDE)
    report = farm_json("submit", job, "--fail-on", "regression")
    (change,) = report["rows"][0]["changes"]
    assert verdicts(report) == [["pass", "fail"]]
    assert (change["type"], change["confirmed"]) == ("changed", True)
    assert change["diff"] == ["- <hidden> quotient -3", "+ <hidden> quotient -4"]
    for options in ([], ["--json"], *(["--format", one] for one in ("markdown", "html", "csv", "junit"))):
        shown = " ".join(farm("report", report["run"], *options).stdout.split())
        assert "quotient -3" in shown and "quotient -4" in shown and SECRET not in shown, options


def test_without_a_check_the_answer_says_so_and_a_metric_gives_the_direction(settings, tmp_path):
    answer = " ".join(farm("submit", write_job(tmp_path, VERSIONS, DIVIDE)).stdout.split())
    assert "Passes, but prints something else in 2026.5.0" in answer
    assert "quotient -4 (before: quotient -3)" in answer
    job = write_job(tmp_path, VERSIONS + r"metric: {regex: 'quotient (\S+)', max: -4}", DIVIDE)
    (row,) = farm_json("submit", job)["rows"]
    assert [cell["metric"] for cell in row["cells"]] == [-3, -4]
    assert [change["type"] for change in row["changes"]] == ["fixed"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("command: ls\nmetric: 3", "max diff"),
        ("command: ls\nmetric: {max: 1}", "needs a `regex`"),
        ("command: ls\nmetric: {regex: a}", "`max`"),
        ("command: ls\nmetric: {regex: 'a(', max: 1}", "bad regular expression"),
        ("command: ls\nmetric: {regex: a, max: 3ms}", "is not a number"),
        ("command: ls\nmetric: {regex: a, max: 1, min: 2}", "no value could pass"),
        ("torch: repro.py:build\ncheck: stdout", "only for a `script` or a `command`"),
    ],
)
def test_a_mistake_is_explained_at_its_line(tmp_path, text, says):
    (tmp_path / "repro.py").write_text("def build(): pass")
    with pytest.raises(InputError) as caught:
        load_job(write_job(tmp_path, text))
    assert says in caught.value.cause and caught.value.place.line == 2


def test_a_night_tells_a_new_text_once(settings, nightlies, receiver, tmp_path):
    script = "import openvino as ov\nprint('old' if ov.get_version() < '2024.3' else 'new', ov.get_version())"
    farm("nightly", "add", write_job(tmp_path, "check: stdout", script))
    nightlies.publish(GOOD, 2)
    nights = []
    for day in (3, 4):
        nightlies.publish(BAD, day)
        nights += farm_json("nightly", "run")["nights"]
    (change,) = nights[0]["other_changes"]
    assert change["diff"] == ["- old <version>", "+ new <version>"]
    assert [(night["status"], night["notes"]) for night in nights] == [("failing", []), ("passed", [])]
    assert nights[1]["other_changes"] == nights[1]["fixes"] == []
    (message,) = receiver.messages
    assert "new <version> (before: old <version>)" in message["message"]
