import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.files import File
from farm.records.matrix import Bug, Criteria
from farm.records.observation import Witness
from farm.records.secrets import Secrets
from tests.support.records import a_setup, raising

UNCONVERTED = (
    "FrontEnd API failed with OpConversionFailure:\nModel wasn't fully converted.\nSummary:\n"
    "-- No conversion rule found for operations: DeformConv-19\n"
)
READER = "Exception from src/frontends/ir/src/ir_deserializer.cpp:964:\n"
PLUGIN = "Exception from src/inference/src/dev/plugin.cpp:73:\n"
IMPORTING = '  File "openvino/_ov_api.py", line 679, in import_model\n'
IR = {"net.xml": File(sha256="0" * 64, size=1)}


def judge(message, log="", compiles=0, criteria=None, kind="RuntimeError", **setup):
    seen = raising(message, kind, witness=Witness(version="1.0", touched=True, compiles=compiles))
    return judge_attempt(a_setup(**setup), criteria or Criteria(), seen, log)


@pytest.mark.parametrize(
    ("message", "code", "quoted"),
    [
        (UNCONVERTED, "lacks_operation", "No conversion rule found for operations: DeformConv-19"),
        ("Exception from a.cpp:1:\nUnsupported configuration key: X", "lacks_property", "Unsupported conf"),
        ("Cannot get unsupported property: AFFINITY", "lacks_property", "Cannot get unsupported property"),
        ("InferRequest.infer() got an unexpected keyword argument 'shared_memory'", "lacks_name", "Infer"),
    ],
)
def test_a_lack_quotes_the_line_that_names_it(message, code, quoted):
    finding = judge(message)
    assert (finding.lacks, finding.why.code) == (True, code)
    assert finding.why.data["message"].startswith(quoted)


def test_a_keyword_that_another_library_refuses_is_no_lack_of_the_build():
    assert not judge("Trainer.fit() got an unexpected keyword argument 'x'", kind="TypeError").lacks


def test_a_lack_that_the_job_calls_its_bug_is_a_failure():
    criteria = Criteria(bug=Bug(pattern="DeformConv"))
    assert judge(UNCONVERTED, UNCONVERTED, criteria=criteria).verdict == "fail"


@pytest.mark.parametrize(
    ("outer", "opset", "facts", "verdict"),
    [
        (PLUGIN, "type_relaxed_opset10", {"compiles": 1, "files": IR}, "fail"),
        ("", "extension", {"compiles": 1, "log": IMPORTING}, "fail"),
        (PLUGIN, "type_relaxed_opset10", {}, "untestable"),
        ("", "ie_internal_opset", {}, "fail"),
        ("", "ie_internal_opset", {"files": IR}, "untestable"),
        ("", "ie_internal_opset", {"network": True}, "untestable"),
        ("", "opset15", {"compiles": 1}, "untestable"),
        ("", "extension", {"compiles": 1}, "untestable"),
    ],
)
def test_a_build_that_cannot_read_what_it_wrote_fails(outer, opset, facts, verdict):
    message = f"{outer}{READER}Cannot create IsInf layer a id:1 from unsupported opset: {opset}"
    assert judge(message, **facts).verdict == verdict


def test_a_secret_stays_hidden_where_a_long_message_is_cut():
    secret = "Zq9x-" + "7" * 40
    finding = judge(f"Unsupported property {'A' * 360} {secret}")
    assert finding.lacks
    assert "Zq9x" not in Secrets(frozenset({secret})).record(finding).model_dump_json()
