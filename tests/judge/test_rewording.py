import pytest
from hypothesis import given
from hypothesis import strategies as st

from farm.judge.attempt_verdict import judge_attempt
from farm.judge.changes import same_failure
from farm.judge.failures import caused_by
from farm.judge.rewording import is_reworded
from farm.records.matrix import Criteria
from farm.records.observation import Ending, Origin, Raised, Stage
from farm.records.verdicts import Kind
from tests.support.records import a_setup, seen

PRIMITIVE = "could not create a primitive descriptor for a matmul primitive"
INCOMPATIBLE = "because model input (shape=[2]) and {} (shape=(5)) are incompatible"
HINT = "Wrong value for property key PERFORMANCE_HINT. Expected only LATENCY/THROUGHPUT"


def same(one, other):
    one, other = caused_by(Kind.EXCEPTION, one), caused_by(Kind.EXCEPTION, other)
    assert same_failure(one, other) == same_failure(other, one)
    return same_failure(one, other)


def judged(**observed):
    return judge_attempt(a_setup(), Criteria(), seen(**observed), "")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Unsupported property FOO by CPU plugin", "Unsupported property FOO"),
        ("Convolution kernel stride must be positive", "Stride should be positive"),
        ("CPU plug-in doesn't support Gather with dynamic rank", "Gather with dynamic rank is unsupported"),
        ("Can't allocate the output buffer", "Failed to allocate output buffers"),
        ("Stride is zero", "The stride was zero"),
        ("clFinish, error code: -5", "clFinish, error code: -5 CL_OUT_OF_RESOURCES"),
        ("clFinish failed with -5", "[GPU] clFinish, error code: -5"),
        (PRIMITIVE, f"{PRIMITIVE}. Run workload with ONEDNN_VERBOSE=all to get additional diagnostics."),
        (HINT, HINT.replace("value ", "value x")),
        (
            f"Can't set input blob with name: Parameter_6, {INCOMPATIBLE.format('blob')}",
            f"Can't set the input tensor with index: 0, {INCOMPATIBLE.format('the tensor')}",
        ),
    ],
)
def test_a_reworded_failure_is_the_same_failure(one, other):
    assert same(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("clEnqueueNDRangeKernel, error code: -5", "clEnqueueNDRangeKernel, error code: -54"),
        (f"{PRIMITIVE}, status 2", f"{PRIMITIVE}, status 3"),
        ("clFinish, error code: -5", "clWaitForEvents, error code: -5"),
        ("kernel failed with CL_OUT_OF_RESOURCES", "kernel failed with CL_INVALID_VALUE"),
        (PRIMITIVE, PRIMITIVE.replace("matmul", "convolution")),
        (f"Gather: {HINT}", f"Scatter: {HINT}"),
        (f"the input {HINT}", f"the output {HINT}"),
        ("Unsupported precision f16 for the weights", "Unsupported precision i64 for the weights"),
        ("Cannot convert f16 to i8", "Cannot convert i8 to f16"),
        ("The output shape is static", "The output shape is not static"),
        ("use of undeclared identifier 'a0'", "use of undeclared identifier 'offset'"),
        ("Invalid stride", "Invalid stride of the second input tensor"),
        ("Parameter_4 has zero dimension which is not allowed", "Can't create a descriptor with zero dim"),
        ("Data batch channel count does not match", "object is not initialized"),
    ],
)
def test_another_code_subject_or_claim_is_another_failure(one, other):
    assert not same(one, other)


def test_two_checks_of_a_script_differ_however_alike_they_sound():
    def failed(message, source):
        raised = Raised(
            type="AssertionError", message=message, source=source, stage=Stage.INFER, origin=Origin.ASSERTION
        )
        return judged(exit_code=1, raised=raised)

    first = failed("output differs from the reference", "assert first")
    assert not same_failure(first, failed("cached output differs from the reference", "assert second"))
    assert same_failure(first, failed("cached output differs from the reference", "assert first"))


def test_crashes_and_exit_codes_are_not_reworded():
    crash = {"ending": Ending.SIGNALLED, "signal": "SIGSEGV"}
    assert not same_failure(judged(**crash, crash_library="a.so"), judged(**crash, crash_library="b.so"))
    assert not same_failure(judged(exit_code=1), judged(exit_code=3))


@given(st.text(), st.text())
def test_any_two_texts_compare_the_same_both_ways(one, other):
    assert is_reworded(one, other) == is_reworded(other, one)
