import pytest
from hypothesis import given
from hypothesis import strategies as st

from farm.judge.causes import causes_in, exception_cause
from farm.judge.signatures import signature_of
from farm.records.log_text import with_plain_spaces, without_escapes

WRAPPED = "Exception from src/inference/core.cpp:104:\nException from src/inference/dev/plugin.cpp:54:\n"
BUILD = (
    WRAPPED
    + "Check 'false' failed at src/plugins/program_builder.cpp:185:\n[GPU] ProgramBuilder build failed!\n"
)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (WRAPPED + "Check 'x' failed at src/a.cpp:3:\n[CPU] Stride is zero\nHint: none", "Stride is zero"),
        ("Check 'false' failed at src/core.cpp:114: Stride is zero", "Stride is zero"),
        (WRAPPED + "Check 'rank > 0' failed at src/a.cpp:3\n", "Check 'rank > 0' failed"),
        (
            WRAPPED + "While validating node 'Add a (b)' with friendly_name 'a/b::c':\nShapes differ.",
            "Shapes differ.",
        ),
        (
            BUILD + "[GPU] Can't choose\n[GPU] Original name: a\n[GPU] Reason: No such format",
            "No such format",
        ),
        (BUILD + "Program build failed(0_part_1):\n5:13:2: error: bad 'x'\n5:14:2: error: more", "bad 'x'"),
        (
            BUILD + "Program build failed(0_part_0): You may enable OCL source dump to see the error log.",
            None,
        ),
        (BUILD + "[GPU] clBuildProgram, error code: -11 CL_BUILD_PROGRAM_FAILURE", None),
        ("\nArrays are not equal\nMismatched elements: 3", "Arrays are not equal"),
        ("Shape inference input shapes {{2,3},{2,4}}\nShapes differ.", "Shapes differ."),
        ("Shape inference of Add node with name Add_17 failed: Shapes differ.", "Shapes differ."),
        ("Model wasn't fully converted.\nSummary:\n-- No rule for: Foo-19", "No rule for: Foo-19"),
        ("\x1b[31mCheck 'x' failed\xa0at a.cpp:3:\x1b[0m\nStride is zero", "Stride is zero"),
        ("", None),
    ],
)
def test_the_cause_is_the_innermost_text(message, cause):
    assert exception_cause(message) == cause


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "Gather layer with name 'Gather_5' takes no scalar",
            "[CPU] Gather node with name 'a/b' takes no scalar",
            "Gather node with name 'G_7' Gather layer with name 'G_7' takes no scalar",
        ],
        ["too large: max error 3", "too large: max error 4", "too large: max error -0.5"],
        ["error code: -5 at a/b.cpp:3", "[GPU] error code -5 at a/c.cpp:9"],
        ["Cannot read it. Available frontends: ir tf", "Cannot read it. Available frontends: jax tf ir"],
        ["Unsupported property FOO", "NotFound: Unsupported property FOO."],
        ["Parameter_1 has zero dimension", "Parameter_2431 has zero dimension"],
        ["wrong sum: got [1.4e-32], off by 0.25", "wrong sum: got [[nan, 2], [3, 4]], off by nan"],
        ["cannot map 0x7f3a00 in /opt/a/lib.so after 12 ms", "cannot map 0x55 in /b/lib.so after 3.5 s"],
        [
            "[ERROR] 17:09:48.657 kernel fc_15034862163631771970_0_0__sa lost",
            "kernel fc_176609843_0_0__sa lost",
        ],
    ],
)
def test_one_cause_has_one_signature_however_it_is_spelt(spellings):
    assert len({signature_of(spelling) for spelling in spellings} - {None}) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Unsupported precision f16", "Unsupported precision i64"),
        ("use of undeclared identifier 'eltwise0_data0'", "use of undeclared identifier 'input_offset'"),
        ("Gather node with name 'a' takes no scalar", "Scatter node with name 'a' takes no scalar"),
        ("error code: -5 CL_OUT_OF_RESOURCES", "error code: -30 CL_INVALID_VALUE"),
        *(
            (form.format(-5), form.format(-54))
            for form in (
                "[GPU] clEnqueueNDRangeKernel, error code: {}",
                "OpenCL error {} in the kernel",
                "clFinish failed with {}",
                "clFinish() returned {}.",
                "enqueue failed ({})",
                "clWaitForEvents: {}",
                "onednn: errcode {},enqueue",
                "kernel launch: err={}",
                "the status is {}",
            )
        ),
        ("device lost, code 0x70000001", "device lost, code 0x70000002"),
        ("[Errno 12] mmap", "[Errno 22] mmap"),
    ],
)
def test_different_causes_have_different_signatures(one, other):
    assert signature_of(one) != signature_of(other)


@given(
    line=st.integers(1, 9999),
    node=st.from_regex(r"[A-Za-z_][\w./:]{0,30}", fullmatch=True),
    value=st.floats(),
    depth=st.integers(0, 4),
)
def test_wrapping_line_numbers_node_names_and_values_never_change_a_signature(line, node, value, depth):
    message = f"Exception from src/x.cpp:{line}:\n" * depth + f"Add node with name '{node}' is off by {value}"
    assert signature_of(exception_cause(message)) == signature_of("Add is off by")


@given(st.text())
def test_any_text_can_be_searched_and_gives_only_causes_that_are_in_it(text):
    for cause in causes_in(f"RuntimeError: {text}"):
        signature_of(cause)
        assert cause in with_plain_spaces(without_escapes(text)) or cause.startswith("Check '")


def test_a_logs_cause_is_its_last_error_and_never_a_harmless_line():
    log = (
        "[ ERROR ] an earlier warning\n[ INFO ] fine\n"
        f"[ ERROR ] {WRAPPED}Stride is zero\n\nbye\n"
        "[ERROR] 17:09:48.657 [NPUBackends] Cannot find backend for inference.\n"
    )
    assert causes_in(log) == ["Stride is zero", "an earlier warning"]


def test_an_outer_message_alone_is_no_cause():
    assert causes_in(f"RuntimeError: {BUILD}\nThanks for any help!") == []
