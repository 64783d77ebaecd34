import pytest

from farm.report.gates import FailOn, exit_code, gate_warning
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
        (["pph"], 0, 1, 1),
        (["xph", "ppp"], 0, 1, 1),
        (["hhh"], 0, 0, 0),
        (["uhh"], 0, 0, 0),
        (["php"], 0, 0, 0),
        (["ppl"], 0, 1, 1),
        (["plm", "ppp"], 0, 1, 1),
        (["plu", "ppp"], 0, 1, 1),
        (["plp"], 0, 0, 0),
        (["plx"], 0, 1, 1),
        (["pxl", "ppp"], 0, 1, 0),
        (["ple"], 3, 3, 3),
        (["llp"], 0, 0, 0),
        (["llx"], 0, 0, 1),
        (["xxl"], 0, 3, 3),
        (["xxl", "lll", "ppp"], 0, 0, 0),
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


@pytest.mark.parametrize(("rows", "gate"), [(["xx ", "xpp"], FailOn.FAILURE), (["pxp"], FailOn.REGRESSION)])
def test_what_a_bisect_tried_past_the_jobs_last_version_does_not_open_the_gate(rows, gate):
    report = sketch(*rows)
    assert exit_code(report.model_copy(update={"unlisted": report.columns[-1:]}), gate) == 1


def test_a_last_column_that_was_not_tested_earns_a_warning():
    assert gate_warning(sketch("ppu", "ppp")) is None
    assert "none of its cells could be tested" in gate_warning(sketch("ppu"))


def test_a_gate_says_why_a_row_that_passes_with_help_meets_it():
    assert "counts 2024.1.0 as broken: the repro imports `openvino.runtime`" in gate_warning(sketch("ph"))
    assert gate_warning(sketch("pl")) is None


def test_a_cancelled_run_never_exits_as_finished():
    assert exit_code(sketch("ppk", state="cancelled"), FailOn.FAILURE) == 3
