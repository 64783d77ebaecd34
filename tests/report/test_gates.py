import pytest

from farm.report.gates import FailOn, exit_code
from tests.support.reports import sketch


@pytest.mark.parametrize(
    ("rows", "ungated", "on_regression", "on_failure"),
    [
        (["ppp"], 0, 0, 0),
        (["xxx"], 0, 0, 1),
        (["pxx"], 0, 1, 1),
        (["pxy"], 0, 1, 1),
        (["ppf"], 0, 1, 1),
        (["pxp"], 0, 0, 0),
        (["pxpx"], 0, 1, 1),
        (["pxu"], 0, 1, 3),
        (["ppu"], 0, 3, 3),
        (["ppu", "ppp"], 0, 0, 0),
        (["ppd"], 0, 0, 1),
        (["uuu"], 3, 3, 3),
        (["pep"], 3, 3, 3),
        (["pxe"], 3, 3, 3),
        (["pxx", "ppe"], 3, 1, 1),
        (["xx ", "ppp"], 0, 0, 0),
    ],
)
def test_the_exit_code_follows_the_gate(rows, ungated, on_regression, on_failure):
    codes = [exit_code(sketch(*rows), gate) for gate in (None, FailOn.REGRESSION, FailOn.FAILURE)]
    assert codes == [ungated, on_regression, on_failure]


def test_a_cancelled_run_never_exits_as_finished():
    assert exit_code(sketch("ppk", state="cancelled"), FailOn.FAILURE) == 3
