import pytest

from farm.records.files import File
from farm.records.verdicts import Finding
from tests.support.records import seen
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
