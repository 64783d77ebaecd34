import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.builds import Build, Environment
from farm.records.matrix import Criteria
from farm.records.observation import LoadedLibrary
from farm.report.reasons import tell
from tests.support.records import RAN, a_setup, seen

PACKAGES = {"onnxruntime": "1.24.1", "onnxruntime-openvino": "1.24.1", "vision": "3.0"}
BUILD = "2025.4.1-20426-82bbf0292c5-releases/2025/4"
WHEEL = LoadedLibrary(path="/env/site-packages/openvino/libs/libopenvino.so.2651", build="2026.5.1-1-abc")
BUNDLED = LoadedLibrary(path="/env/site-packages/onnxruntime/capi/libopenvino.so.2541", build=BUILD)
VENDORED = LoadedLibrary(path="/env/site-packages/vision.libs/libopenvino-1a2b.so", build=BUILD)
SYSTEM = LoadedLibrary(path="/opt/intel/lib/libopenvino.so.2541", build=BUILD)
CRASH = {"exit_code": None, "ending": "signalled", "signal": "SIGSEGV"}


def judged(libraries, column="2026.5.1", across=None, **fields):
    setup = a_setup(environment=Environment(openvino=column and Build(version=column)))
    observation = seen(witness=RAN.replace(libraries=libraries), packages=PACKAGES, **fields)
    return judge_attempt(setup, Criteria(across_package=across), observation, "")


@pytest.mark.parametrize("ending", [{}, CRASH], ids=["pass", "crash"])
@pytest.mark.parametrize(
    ("libraries", "across", "says"),
    [
        ((BUNDLED,), None, "`across: onnxruntime-openvino`"),
        ((WHEEL, BUNDLED), None, "OpenVINO 2025.4.1"),
        ((BUNDLED,), "numpy", "onnxruntime-openvino 1.24.1"),
        ((VENDORED,), None, "`across: vision`"),
        ((SYSTEM,), None, "/opt/intel"),
    ],
)
def test_another_openvino_is_not_reported_under_the_column(libraries, across, says, ending):
    finding = judged(libraries, across=across, **ending)
    assert finding.verdict == "untestable" and not finding.lacks and says in tell(finding.why)


@pytest.mark.parametrize(
    "where", [{"column": None}, {"column": "2025.4.1"}, {"across": "onnxruntime-openvino"}]
)
def test_it_counts_where_the_column_is_true_of_it(where):
    passed, crashed = judged((BUNDLED,), **where), judged((BUNDLED,), **where, **CRASH)
    assert (passed.verdict, crashed.verdict, passed.build) == ("pass", "fail", BUILD)


def test_a_package_whose_copy_did_no_work_changes_nothing():
    assert judged((WHEEL,)).verdict == "pass"
