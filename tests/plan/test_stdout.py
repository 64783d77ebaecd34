"""What repros print, compared along a row."""

import pytest

from farm.records.reasons import Code
from farm.records.runs import BisectGoal, MatrixGoal, NightlyGoal
from farm.records.setup import Check
from tests.support.records import RAN, VIRTUAL, a_matrix, a_setup, raising, seen
from tests.support.simulation import column_of, play, row_of, steps_of

ASKED = a_setup(checks=(Check.STDOUT,))
UNASKED = a_setup()
MATRIX = MatrixGoal()


def printing(*columns, setup=ASKED, goal=MATRIX, witness=RAN):
    """A column is a text, a list of texts for its attempts, or None for an exception."""

    def world(cell, ordinal):
        if cell.repro.kind == "control":
            return seen()
        text = columns[column_of(cell)]
        if text is None:
            return raising("broken")
        text = text if isinstance(text, str) else text[ordinal % len(text)]
        return seen(stdout_spans=((0, len(text)),), witness=witness), text

    return play(a_matrix(len(columns), setup), world, goal)


def verdicts(decision):
    return [finding.verdict for finding in row_of(decision)]


def codes(finding):
    return [remark.code for remark in finding.remarks]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("OpenVINO 2025.2.0-19140-c01cd93e24d-releases/2025/2", "OpenVINO 2026.1.0-21367-63e31528c62"),
        ("genai 2025.2.0.0-2185-01f0fe1eded", "genai 2026.5.0.0.dev20261014"),
        ("Using OpenVINO 2025.2", "Using OpenVINO 2026.1"),
        ("major: 2025 minor: 2", "major: 2026 minor: 1"),
        ("from /cache/ab12/lib/openvino/__init__.py", "from /cache/cd34/lib/openvino/__init__.py"),
        ("<Tensor at 0x7f3a5c001230>", "<Tensor at 0x7f9999001230>"),
        ("done in 0.01 s", "done in 0.02 s"),
        ("done in 2 min 30 s", "done in 3 min 5 s"),
        ("score: 0.9 fps: 30", "score: 0.9 fps: 31"),
        ("14:03:59 latency: 3.5", "09:00:01 latency: 9.5"),
        ("compile_time=12", "compile_time=13"),
        ("Latency (ms): 3.5\n41 tokens/s", "Latency (ms): 9.5\n12 tokens/s"),
        ("2026-01-02 14:03:59,123 start", "2026-01-03 09:00:01,456 start"),
        ("caught core.cpp:126", "caught core.cpp:131"),
        ("a", "2026-01-02 14:03:59.1 [W:onnxruntime:, session_state.cc:1327] Some nodes\na"),
        ("Wed Dec 30 02:48:27 2026", "Thu Dec 31 09:00:00 2026"),
        ("peak 212 MB", "peak 250 MB"),
        ("[0.1234567 1.       ]", "[0.1234568 1.0000001]"),
        ("max diff 1.2e-07", "max diff 0.0"),
        ("0.1234", "0.1235"),
        ("[1.5]", "[np.float32(1.5)]"),
        ("a", "[ WARNING ] something is deprecated\n\n\x1b[1ma\x1b[0m"),
        (["seed 1 gives 4", "seed 2 gives 4"], ["seed 7 gives 4", "seed 8 gives 4"]),
        (["seed 1", "seed 2"], "seed 7"),
        ("seed 7", ["seed 1", "seed 1", "seed 2"]),
        (["made tmpab_c", "made tmpxy"], ["made tmpq", "made tmpr"]),
        (["It is the cat sat", "It is the end"], ["It is a dog", "It is a very\nlong tale"]),
        (["a\nb\nc", "b\na\nc"], "c\nb\na"),
        (["a\nretrying\nb", "a\nb"], "a\nb"),
        (["a\nb", "a\nretrying\nb"], "a\nretrying\nb"),
    ],
)
@pytest.mark.parametrize("setup", [ASKED, UNASKED], ids=["asked", "unasked"])
def test_what_is_expected_to_differ_makes_no_change(before, after, setup):
    decision, _ = printing(before, after, setup=setup)
    assert (verdicts(decision), steps_of(decision)) == (["pass", "pass"], [])
    assert not any(Code.PRINTS_OTHERWISE in codes(finding) for finding in row_of(decision))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("The capital is Paris", "The capital is Lyon"),
        ("[100000 2]", "[100001 2]"),
        ("0.5", "0.6"),
        ("0.5", "nan"),
        ("2025.2.0: 4", "2026.1.0: 5"),
        ("2026-01-02 14:03:59 INFO sum: 4", "2026-01-03 09:00:01 INFO sum: 5"),
        ("done in 3 ms | sum = 4", "done in 9 ms | sum = 5"),
        ("mean=0.5 min=0.1", "mean=0.7 min=0.1"),
        ("mean: 0.5 min: 0.1", "mean: 0.5 min: 0.2"),
        ("max 3.0 min 1.0", "max 4.0 min 1.0"),
        ("score: 0.9 fps: 30", "score: 0.1 fps: 31"),
        ("a", "a\nb"),
        ("a", ""),
        ("2025.2.0 gives 4 in 3 ms", "2026.1.0 gives 5 in 9 ms"),
        (["seed 1 gives 4", "seed 2 gives 4"], ["seed 7 gives 5", "seed 8 gives 5"]),
        (["11\n4", "12\n4"], ["13\n5", "14\n5"]),
        (["made tmpa\n4", "made tmpb\n4"], ["made tmpc\n5", "made tmpd\n5"]),
        pytest.param(
            "line\n" * 9000 + "a\n" + "line\n" * 9000, "line\n" * 9000 + "b\n" + "line\n" * 9000, id="long"
        ),
        pytest.param("1" * 200_000 + "a", "1" * 200_000 + "b", id="one long word"),
    ],
)
def test_another_result_is_a_change_without_a_direction(before, after):
    decision, _ = printing(before, after)
    assert (verdicts(decision), steps_of(decision)) == (["pass", "fail"], [("changed", 0, 1)])


def test_each_new_text_is_a_change_and_only_their_edges_are_repeated():
    decision, ran = printing("a", "b", "b", "b", "c", "a")
    assert verdicts(decision) == ["pass", "fail", "fail", "fail", "fail", "pass"]
    assert steps_of(decision) == [("changed", 0, 1), ("changed", 3, 4), ("changed", 4, 5)]
    assert row_of(decision)[2].message == "prints b (0.0 prints a)"
    assert [column_of(setup) for setup in ran].count(2) == 1


def test_another_text_hides_neither_a_regression_nor_a_fix():
    decision, _ = printing(None, "a", "b", None, "b")
    assert steps_of(decision) == [("fixed", 0, 1), ("changed", 1, 2), ("regressed", 2, 3), ("fixed", 3, 4)]


@pytest.mark.parametrize("goal", [BisectGoal(), NightlyGoal(since=(0,))], ids=["bisect", "night"])
def test_a_search_narrows_a_change_of_text(goal):
    texts = ["a"] * 11 + ["b"] * 9
    decision, _ = printing(*texts, goal=goal)
    assert steps_of(decision) == [("changed", 10, 11)]


@pytest.mark.parametrize(
    ("columns", "code"),
    [(["a"], Code.STDOUT_ALONE), (["", ""], Code.STDOUT_EMPTY), ([["1", "2"], "3"], Code.STDOUT_VARIES)],
)
def test_a_pass_says_what_was_not_compared(columns, code):
    assert codes(row_of(printing(*columns)[0])[0]) == [code]


def test_too_much_text_is_not_compared():
    assert verdicts(printing("a", "word " * 300_000)[0]) == ["pass", "untestable"]


def test_a_virtual_gpu_prints_nothing_that_counts():
    setup = ASKED.model_copy(update={"target": VIRTUAL})
    assert verdicts(printing("a", "b", setup=setup)[0]) == ["compiles", "compiles"]


def test_a_secret_is_hidden_even_if_a_part_of_it_looks_like_an_address():
    setup = ASKED.model_copy(update={"env": {"TOKEN": "swordfish-0x12345678"}})
    decision, _ = printing("swordfish-0x12345678 a", "swordfish-0x12345678 b", setup=setup)
    assert row_of(decision)[1].message == "prints <hidden> b (0.0 prints <hidden> a)"
    assert "swordfish" not in repr(row_of(decision))


def test_a_script_that_asserts_nothing_passes_with_a_note_where_its_text_changes():
    decision, _ = printing("a", "a", "b", "b", setup=UNASKED)
    assert (set(verdicts(decision)), steps_of(decision)) == ({"pass"}, [])
    assert [codes(one) for one in row_of(decision)] == [[], [], [Code.PRINTS_OTHERWISE], []]


def test_a_script_that_asserts_is_judged_by_that_alone():
    witness = RAN.model_copy(update={"asserts": True})
    decision, ran = printing("max diff: 1", "max diff: 0", setup=UNASKED, witness=witness)
    assert ([(one.verdict, one.remarks) for one in row_of(decision)], len(ran)) == ([("pass", ())] * 2, 2)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("max diff: 1", "max diff: 0"),
        ("max_abs_error=0.25", "max_abs_error=1.2e-07"),
        ("f32 max |diff| = nan", "f32 max |diff| = 0.0"),
        ("Difference from numpy: 3.5", "Difference from numpy: 0.0"),
        ("mismatches 3", "mismatches 0"),
        ("allclose: False", "allclose: True"),
        (["diff 0\ndiff 2.5", "diff 0\ndiff 3.5"], "diff 0\ndiff 0"),
    ],
)
def test_a_script_that_prints_a_gross_difference_fails_if_another_version_prints_none(wrong, right):
    decision, _ = printing(right, wrong, wrong, right, setup=UNASKED)
    assert steps_of(decision) == [("regressed", 0, 1), ("fixed", 2, 3)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("max diff: 1", "max diff: 1"),
        ("max diff: 1", "max diff: 2"),
        ("max diff: 0", "max diff: 0.002"),
        ("memory diff: 0", "memory diff: 12"),
        ("diff: 0 ms", "diff: 12 ms"),
        ("error code: 0", "error code: 2"),
        ("diff: 0", ["diff: 3", "diff: 0"]),
        (["diff: 0", "diff: 3"], "diff: 3"),
    ],
)
def test_a_printed_difference_that_proves_nothing_fails_no_cell(before, after):
    assert verdicts(printing(before, after, setup=UNASKED)[0]) == ["pass", "pass"]


@pytest.mark.parametrize(("diff", "verdict"), [("0.1", "pass"), ("1", "fail")])
def test_a_lower_precision_may_explain_a_larger_difference(diff, verdict):
    decision, _ = printing("diff: 0", f"diff: {diff}", setup=UNASKED, witness=RAN.replace(precision="bf16"))
    assert verdicts(decision) == ["pass", verdict]


@pytest.mark.parametrize("start", ["14:03:59 INFO", "2025.2.0:", "in 3 ms and 5 MB,"])
def test_a_printed_difference_counts_whatever_was_left_out_before_it(start):
    decision, _ = printing(f"{start} max diff: 0.0", f"{start} max diff: 0.7", setup=UNASKED)
    assert steps_of(decision) == [("regressed", 0, 1)]


@pytest.mark.parametrize("setup", [ASKED, UNASKED], ids=["asked", "unasked"])
def test_a_row_that_prints_random_numbers_repeats_only_two_cells(setup):
    columns = [[f"drew {10 * column + ordinal}" for ordinal in range(3)] for column in range(12)]
    decision, _ = printing(*columns, setup=setup)
    assert verdicts(decision) == ["pass"] * 12
    assert sorted(request.attempts for request in decision.requests.values()) == [1] * 10 + [3] * 2
