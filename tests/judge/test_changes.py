import pytest
from hypothesis import given
from hypothesis import strategies as st

from farm.judge.cell_verdict import combine
from farm.judge.changes import steps_along
from farm.records.reasons import Code
from farm.records.verdicts import Kind, error, pending, untestable
from tests.support.records import PASS, failing

CELLS = {
    ".": PASS,
    "a": failing("a"),
    "b": failing("b"),
    "w": failing("w", weak=True),
    "n": failing("n", Kind.NAN, weak=True),
    "d": failing("d", Kind.MISMATCH, weak=True, disputed=True),
    "A": failing("a", matches_bug=True),
    "B": failing("b", matches_bug=True),
    "o": failing("b", matches_bug=False),
    "-": untestable(Code.QUOTED, text="no wheel"),
    "l": untestable(Code.LACKS_OPERATION, message="no DeformConv"),
    "m": untestable(Code.CACHE_MISSED),
    "!": error(Code.QUOTED, text="disk full"),
    "?": pending(),
}


def steps(row):
    return [
        (step.type, step.before, step.after) for step in steps_along(dict(enumerate(map(CELLS.get, row))))
    ]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (".aa.", [("regressed", 0, 1), ("fixed", 2, 3)]),
        ("ab", [("changed", 0, 1)]),
        ("a-!.", [("fixed", 0, 3)]),
        ("--..!", []),
        ("a?.", []),
        ("aw", []),
        ("an", [("changed", 0, 1)]),
        ("d.", [("changed", 0, 1)]),
        ("AB", []),
        ("lm.", [("gained", 1, 2)]),
        ("l-a", [("gained", 0, 2)]),
        (".lm", [("lost", 0, 1)]),
        ("l?.", []),
        ("-l-", []),
        (".l.", [("lost", 0, 1), ("gained", 1, 2)]),
        (".la", [("lost", 0, 1), ("gained", 1, 2), ("regressed", 0, 2)]),
        ("Bo", [("changed", 0, 1)]),
    ],
)
def test_changes_along_a_row(row, expected):
    assert steps(row) == expected


@given(st.text(".abl-!", max_size=30))
def test_cells_that_tested_nothing_neither_make_nor_hide_a_change(row):
    tested = row.replace("-", "").replace("!", "")
    assert [(kind, row[a], row[b]) for kind, a, b in steps(row)] == [
        (kind, tested[a], tested[b]) for kind, a, b in steps(tested)
    ]


@given(st.text(".ab", min_size=1, max_size=30))
def test_regressions_and_fixes_account_for_the_difference_between_the_ends(row):
    kinds = [kind for kind, _, _ in steps(row)]
    assert kinds.count("regressed") - kinds.count("fixed") == (row[-1] != ".") - (row[0] != ".")


@pytest.mark.parametrize(
    ("attempts", "verdict", "signature"),
    [
        ("...", "pass", None),
        (".a.", "flaky", "a"),
        ("abb", "fail", "b"),
        ("wwa", "fail", "a"),
        ("!.", "pass", None),
        ("!-", "untestable", None),
        ("!", "error", None),
    ],
)
def test_a_cells_attempts_combine(attempts, verdict, signature):
    finding = combine([CELLS[attempt] for attempt in attempts])
    assert (finding.verdict, finding.signature) == (verdict, signature)
