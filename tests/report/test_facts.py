import pytest

from farm.records.files import File
from farm.records.verdicts import Finding
from farm.report.facts import facts_of
from tests.support.records import RAN, seen
from tests.support.reports import SKETCHES, details_of, sketch


def detail_of(letter, *attempts):
    """Takes the cell's letter, and a letter and an observation for each attempt."""
    [detail] = details_of(sketch(letter)).values()
    tried = tuple(
        detail.attempts[0].model_copy(
            update={"finding": Finding(**SKETCHES[own]), "observation": observation}
        )
        for own, observation in attempts
    )
    return detail.model_copy(update={"attempts": tried})


@pytest.mark.parametrize(("cell", "attempts", "shown"), [("x", "yxx", 1), ("f", "pyx", 2), ("p", "eup", 2)])
def test_a_cells_log_is_that_of_the_first_attempt_with_its_cause(cell, attempts, shown):
    logs = [File(sha256="0" * 64, size=size) for size in range(3)]
    detail = detail_of(cell, *zip(attempts, (seen(log=log) for log in logs), strict=True))
    assert detail.log == logs[shown]


def facts(observation):
    detail = detail_of("x", ("x", observation))
    return dict(facts_of(detail.cell, detail))


def test_resets_the_driver_seen_and_a_missing_sandbox_are_shown():
    shown = facts(seen(gpu_resets=("GPU HANG",), witness=RAN.model_copy(update={"driver_version": "22.43"})))
    assert (shown["GPU resets"], shown["Driver version seen"], shown["Sandbox"]) == (
        "GPU HANG",
        "22.43",
        "none",
    )
    assert not {"GPU resets", "Sandbox"} & facts(seen(sandboxed=True)).keys()
    assert facts(seen(fault="the device vanished", gpu_resets=("wedged",)))["GPU resets"] == "wedged"
