from hypothesis import given
from hypothesis import strategies as st

from farm.plan.triage.shrinker import Shrinker
from farm.records.graph import Node


def chain(length, passable=True):
    return [
        Node(name=f"n{n}", type=f"T{n % 3}", producers=(n - 1,)[:n], passable=passable) for n in range(length)
    ]


def shrink(nodes, fails):
    asked = set()
    shrinker = Shrinker(nodes, lambda cut: asked.add(cut) or fails(cut))
    shrinker.run()
    return shrinker.best, asked


@st.composite
def graphs(draw):
    return [
        Node(
            name=f"n{place}",
            type=draw(st.sampled_from("ABC")),
            producers=tuple(draw(st.sets(st.integers(0, place - 1), max_size=2))) if place else (),
            passable=draw(st.booleans()),
        )
        for place in range(draw(st.integers(1, 30)))
    ]


@given(graphs(), st.data())
def test_exactly_the_nodes_that_the_failure_needs_remain(nodes, data):
    needed = data.draw(st.sets(st.integers(0, len(nodes) - 1), min_size=1, max_size=4))
    best, asked = shrink(nodes, lambda cut: needed <= set(cut.kept))
    assert set(best.kept) == needed
    for cut in asked:
        assert cut.kept and not set(cut.kept) & set(cut.bypassed)
        assert all(nodes[place].passable for place in cut.bypassed)


@given(graphs(), st.integers())
def test_however_erratic_the_failure_the_result_was_seen_to_fail(nodes, seed):
    def fails(cut):
        return len(cut.kept) == len(nodes) or hash((cut.kept, seed)) % 3 == 0

    assert fails(shrink(nodes, fails)[0])


def test_two_neighbours_among_a_thousand_take_about_twenty_trials():
    best, asked = shrink(chain(1000), lambda cut: {700, 701} <= set(cut.kept))
    assert best.kept == (700, 701)
    assert len(asked) <= 22


def test_what_lies_between_two_needed_nodes_is_bypassed_so_that_they_stay_joined():
    best, _ = shrink(
        chain(20), lambda cut: set(range(4, 15)) <= {*cut.kept, *cut.bypassed} and {4, 14} <= {*cut.kept}
    )
    assert (best.kept, best.bypassed) == ((4, 14), tuple(range(5, 14)))
