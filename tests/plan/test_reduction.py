import pytest

from farm.records.base import digest_of
from farm.records.builds import Build
from farm.records.files import File
from farm.records.graph import Graph, Node
from farm.records.matrix import Column
from farm.records.observation import Observation, Output
from farm.records.setup import CUT_MODEL, REFERENCE, ControlRepro, CutRepro, ModelRepro, ReferenceRepro
from farm.records.triage import OriginCell, ReduceGoal
from farm.report.reasons import worded_summary
from tests.support.records import RAN, a_matrix, a_setup, raising, seen
from tests.support.simulation import column_of, play

NODES = tuple(Node(name=f"n{n}", type="Add", producers=(n - 1,)[:n], passable=True) for n in range(16))
WHOLE = frozenset(range(len(NODES)))
FIXED = Column(label="1.0", openvino=Build(version="1.0"))
BUG = raising("the kernel does not fit")
WRONG = seen(outputs=(Output(names=("y",), dtype="int32", shape=(1,), expected_shape=(1,), differing=1),))
NAN = seen(outputs=(Output(names=("y",), dtype="float32", shape=(1,), nans=1),))


def reduce(outcome, fed_nan=lambda kept: False, **options):
    """`outcome(kept, fixed)` is an observation, or None if it works. The original has no `kept`."""
    parts = {}

    def world(setup, ordinal):
        if isinstance(setup.repro, ControlRepro | ReferenceRepro):
            return seen(artifacts={REFERENCE: File(sha256="0" * 64, size=1)})
        if isinstance(setup.repro, ModelRepro):
            found = outcome(parts.get(setup.files.get(CUT_MODEL)), column_of(setup) == 1) or seen()
            return found.model_copy(update={"seconds": 1})
        assert isinstance(setup.repro, CutRepro) and column_of(setup) == 0
        if (cut := setup.repro.cut) is None:
            return seen(graph=Graph(operations=len(NODES), nodes=NODES))
        file = File(sha256=digest_of(repr(cut)) * 2, size=1)
        parts[file] = set(cut.kept)
        witness = RAN.model_copy(update={"nan_inferences": int(fed_nan(parts[file]))})
        return seen(graph=Graph(operations=len(cut.kept)), artifacts={CUT_MODEL: file}, witness=witness)

    goal = ReduceGoal(origin=OriginCell(run=1, cell=1, setup="", signature=""), **options)
    return worded_summary(
        play(a_matrix(1, a_setup(repro=ModelRepro(model="net.xml"))), world, goal)[0].summary
    )


def needing(needed, failure, otherwise=None):
    return lambda kept, fixed: failure if needed <= (kept or WHOLE) and not fixed else otherwise


def test_a_part_that_fails_differently_is_not_taken():
    found = reduce(needing({3, 9}, BUG, otherwise=raising("a shape is wrong"))).reduction
    assert (found.operations, found.stop, found.confirmed, found.layer) == (2, "minimal", True, None)


def test_wrong_values_that_the_fix_does_not_cure_are_another_failure():
    def outcome(kept, fixed):
        rounding = kept is not None and max(kept) < 9
        return WRONG if rounding else needing({8, 9}, WRONG)(kept, fixed)

    found = reduce(outcome, contrast=FIXED).reduction
    assert (found.operations, found.layer, found.works_in) == (2, "n9", "1.0")


def test_a_layer_that_only_passes_nan_on_is_not_blamed():
    def fed_nan(kept):
        return min(kept) > 5

    def outcome(kept, fixed):
        # The NaN of node 5 comes only while it is fused with node 6.
        return NAN if kept is None or {5, 6} <= kept or fed_nan(kept) else None

    assert reduce(outcome, fed_nan).reduction.operations == 2


@pytest.mark.parametrize(("seconds", "operations", "layer"), [(1, 16, None), (3, 12, None), (5, 10, "n9")])
def test_the_budget_leaves_the_best_so_far_confirmed_and_names_no_layer_too_early(seconds, operations, layer):
    found = reduce(needing({9}, WRONG), seconds=seconds).reduction
    assert (found.operations, found.layer, found.stop, found.confirmed) == (operations, layer, "budget", True)


def test_a_lab_error_stops_the_search_and_is_never_read_as_an_answer():
    summary = reduce(needing({9}, BUG, otherwise=Observation(fault="disk full")))
    assert (summary.reduction.operations, summary.reduction.stop) == (16, "error")
    assert "disk full" in summary.notes[0]


def test_a_model_that_fails_only_in_its_own_format_is_not_reduced():
    summary = reduce(lambda kept, _: BUG if kept is None else None)
    assert summary.reduction is None
    assert "does not fail that way as IR" in summary.notes[0]
