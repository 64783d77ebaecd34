"""The search alone, against histories written one letter a build."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farm.judge.chance import MOST_ATTEMPTS, attempts_to_trust
from farm.judge.changes import steps_along
from farm.plan.bisect.search import (
    MOST_LAB_ERRORS,
    likely_probes,
    next_probes,
)
from farm.records.reasons import Code
from farm.records.verdicts import error, pending, untestable
from tests.support.records import PASS, failing

FINDINGS = {
    ".": PASS,
    "?": untestable(Code.QUOTED, text="no wheel"),
    "l": untestable(Code.LACKS_NAME, message="no opset13"),
    "!": error(Code.QUOTED, text="offline"),
} | {c: failing(c) for c in "abc"}


def search(history, width=1):
    """What was seen, and in how many rounds."""
    line, seen, rounds = range(len(history)), {}, 0
    while probes := next_probes(line, seen, width):
        assert not seen.keys() & set(probes)
        seen |= {column: FINDINGS[history[column]] for column in probes}
        rounds += 1
    return seen, rounds


def truth(history):
    return steps_along({column: FINDINGS[letter] for column, letter in enumerate(history)})


def count_tested(seen):
    return sum(finding.verdict.tested for finding in seen.values())


@st.composite
def histories(draw):
    """No state comes back, so the ends show that there is something to find."""
    states = draw(st.lists(st.sampled_from(".abcl"), min_size=1, unique=True))
    letters = [state for state in states for _ in range(draw(st.integers(1, 40)))]
    for start, length in draw(
        st.lists(st.tuples(st.integers(0, len(letters)), st.integers(1, 5)), max_size=3)
    ):
        letters[start : start + length] = "?" * len(letters[start : start + length])
    return "".join(letters)


@given(histories(), st.integers(1, 5))
def test_it_finds_the_changes_that_the_full_matrix_would(history, width):
    assert steps_along(search(history, width)[0]) == truth(history)


@given(st.text(".abl?", min_size=1, max_size=60), st.integers(1, 4))
def test_whatever_the_history_a_reported_change_is_real_and_as_narrow_as_it_can_be(history, width):
    assert set(steps_along(search(history, width)[0])) <= set(truth(history))


def test_one_change_among_29_builds_takes_at_most_7_wherever_one_untestable_stretch_lies():
    for change in range(1, 29):
        for start in range(29):
            for end in range(start, 30, 1 if start == 0 else 3):
                letters = ["?" if start <= n < end else "a."[n >= change] for n in range(29)]
                seen, _ = search(letters)
                assert count_tested(seen) <= 7, "".join(letters)


def test_ends_that_agree_end_the_search():
    assert set(search("..aaa...")[0]) == {0, 7}


def test_a_long_untestable_end_is_crossed_in_strides_and_its_edge_still_found():
    seen, _ = search("?" * 300 + "a" + "." * 99)
    assert [(step.before, step.after) for step in steps_along(seen)] == [(300, 301)]
    assert len(seen) < 80


@pytest.mark.parametrize("history", ["l" * 300 + "." * 100, "." * 100 + "l" * 300, "?" + "l" * 300 + "a"])
def test_a_gain_or_a_loss_is_found_by_halving(history):
    seen, _ = search(history)
    assert (steps_along(seen), len(seen) <= 12) == (truth(history), True)


def test_the_builds_that_have_a_feature_are_found_though_both_ends_lack_it():
    history = "l" * 20 + "." * 10 + "l" * 20
    assert steps_along(search(history)[0]) == truth(history)


def test_probing_several_builds_at_once_takes_fewer_rounds():
    history = "a" * 77 + "." * 51
    assert [search(history, width)[1] for width in (1, 3)] == [8, 5]


def test_a_lab_error_is_stepped_around_but_a_lab_that_is_down_is_not_asked_about_every_build():
    assert [(step.before, step.after) for step in steps_along(search("aaaa!a...")[0])] == [(5, 6)]
    assert len(search("!" * 100)[0]) == MOST_LAB_ERRORS
    assert len(search("a" + "!" * 100 + ".")[0]) == 2 + MOST_LAB_ERRORS


@pytest.mark.parametrize("letter", ".a")
def test_while_a_probe_runs_nothing_more_is_asked_but_the_next_one_is_foreseen(letter):
    line, seen = range(29), {0: FINDINGS["a"], 28: PASS}
    (probe,) = next_probes(line, seen)
    assert next_probes(line, seen | {probe: pending()}) == []
    (following,) = next_probes(line, seen | {probe: FINDINGS[letter]})
    likely = likely_probes(line, seen | {probe: pending()})
    assert following in likely and len(likely) == 2


@pytest.mark.parametrize(
    ("rate", "on_the_way", "final"),
    [(None, 2, 3), (0.9, 5, 10), (1 / 3, 8, 18), (0.01, *[MOST_ATTEMPTS] * 2)],
)
def test_the_rarer_a_flaky_failure_the_more_passes_it_takes_to_trust_a_build(rate, on_the_way, final):
    assert (attempts_to_trust(rate, final=False), attempts_to_trust(rate, final=True)) == (on_the_way, final)
