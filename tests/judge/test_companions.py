import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.companions import matching_versions
from farm.records.matrix import Criteria
from farm.records.reasons import Code
from tests.support.records import a_setup, raising, seen

MATCHING = {"openvino": "2025.3.0.dev20250709", "openvino-genai": "2025.3.0.0.dev20250709"}
LATER = MATCHING | {"openvino-genai": "2025.3.0.0.dev20250711"}


def judged(observation, log=""):
    return judge_attempt(a_setup(), Criteria(), observation, log)


@pytest.mark.parametrize(
    ("openvino", "specifier"),
    [
        ("2025.4.1", "==2025.4.1.*"),
        ("2025.3.0.dev20250709", "==2025.3.0.0.dev20250709"),
        ("2025.3.0rc1", "==2025.3.0.0rc1"),
    ],
)
def test_their_versions_have_a_fourth_number(openvino, specifier):
    assert matching_versions(openvino) == specifier


@pytest.mark.parametrize(
    "observation",
    [
        raising(
            "/env/openvino_genai/libopenvino_genai.so.2530: undefined symbol: _ZN2ov4Node", "ImportError"
        ),
        raising(
            "Cannot load library '/env/libopenvino_tokenizers.so': undefined symbol: _ZN2ov",
            packages=MATCHING,
        ),
        raising(
            "Cannot load 'libopenvino_tokenizers.so': libopenvino.so.2520: cannot open shared object file"
        ),
        seen(exit_code=None, ending="signalled", signal="SIGSEGV", packages=LATER),
    ],
)
def test_a_mismatch_is_not_openvinos_failure(observation):
    finding = judged(observation)
    assert (finding.verdict, finding.why.code, finding.lacks) == (
        "untestable",
        Code.COMPANION_MISMATCH,
        False,
    )


def test_openvinos_own_failures_still_count_and_a_mismatch_that_works_passes():
    plugin = "Cannot load library libopenvino_intel_cpu_plugin.so: undefined symbol: _ZN3tbb"
    assert judged(raising(plugin, packages=MATCHING)).verdict == "fail"
    assert judged(seen(packages=LATER)).verdict == "pass"
