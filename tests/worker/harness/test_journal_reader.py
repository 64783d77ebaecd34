import json
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from farm.records.observation import Observation, Stage
from farm.records.setup import REFERENCE, ReferenceRepro
from farm_worker.attempt.harness_request import read_results, write_request
from farm_worker.attempt.process_journal import library_name
from farm_worker.devices.access import Access
from farm_worker.harness.journal import CRASH_MARK, Header
from tests.support.harness import START
from tests.support.records import a_setup

PIECES = [
    CRASH_MARK,
    b"\n",
    b'{"touched": 7}',
    b'{"raised": {}}',
    b"[" * 5000,
    b'{"version": "\\ud800"}',
    b"[0x1]",
]


@pytest.fixture
def journal(tmp_path):
    (tmp_path / "out" / "journals").mkdir(parents=True)
    return tmp_path / "out" / "journals" / "main"


def test_an_attempt_that_left_nothing_never_got_past_the_start(tmp_path):
    assert read_results(a_setup(), tmp_path).observation == Observation(stage=Stage.START)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(st.lists(st.binary(max_size=40) | st.sampled_from(PIECES)))
def test_what_was_recorded_survives_any_scribbling_after_it(tmp_path, journal, scribbles):
    journal.write_bytes(bytes(Header(b"infer", 1, 5)) + b'\n{"build": "b"}\n' + b"".join(scribbles))
    seen = read_results(a_setup(), tmp_path).observation
    assert (seen.stage, seen.witness.inferences, seen.witness.build) == (Stage.INFER, 5, "b")
    assert Observation.model_validate_json(seen.model_dump_json()) == seen


def test_a_huge_journal_or_a_pipe_is_not_read_to_its_end(tmp_path, journal):
    journal.write_bytes(b"nonsense")
    os.truncate(journal, 1 << 36)
    os.mkfifo(journal.with_name("0-pipe"))
    assert read_results(a_setup(), tmp_path).observation.stage is Stage.RUN


@pytest.mark.parametrize("link", ["out", f"out/{REFERENCE}"])
def test_no_link_becomes_an_artifact(tmp_path, link):
    elsewhere, scratch = tmp_path / "elsewhere", tmp_path / "scratch"
    elsewhere.mkdir()
    (elsewhere / REFERENCE).touch()
    (scratch / link).parent.mkdir(parents=True)
    (scratch / link).symlink_to(elsewhere / link[4:])
    assert read_results(a_setup(repro=ReferenceRepro(model="m", method="cpu")), scratch).artifacts == {}


def test_a_bug_in_the_harness_is_a_fault_and_never_the_repros_exception(tmp_path):
    request = write_request(a_setup(), tmp_path, Access(plugin="CPU"))
    request.write_text(json.dumps(json.loads(request.read_text()) | {"repro": {"kind": "new"}}))
    subprocess.run([sys.executable, START, request], check=False)
    seen = read_results(a_setup(), tmp_path).observation
    assert seen.fault.startswith("the harness failed: ValueError") and seen.raised is None


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/a/libopenvino.so.2420", "libopenvino.so"),
        ("/a/_pyopenvino.cpython-311-x86_64-linux-gnu.so", "_pyopenvino.so"),
        ("libgfortran-040039e1.so.5.0.0", "libgfortran.so"),
        ("libLLVM-14.so.1", "libLLVM.so"),
        ("/bin/python3.8", "python"),
    ],
)
def test_a_library_has_one_name_in_every_version(path, name):
    assert library_name(path) == name
