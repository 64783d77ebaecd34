import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from farm.report.terminal import print_report
from tests.support.reports import from_truth, sketch
from tests.support.truth import BUGS


def printed(report, width=80):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    print_report(report, console)
    return console.file.getvalue()


@pytest.mark.parametrize("job", [case.name for case in BUGS])
def test_29_versions_fit_80_columns_in_one_piece(job):
    text = printed(from_truth(job))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert text.count("\nminor") == 1


def test_a_change_is_marked_under_its_version():
    year, minor, patch, row = printed(from_truth("cpu-scatter-update-scalar-index")).splitlines()[2:6]
    place = row.index("▼") + 1
    assert (year[: place + 4].split()[-1], minor[place], patch[place], row[place]) == ("2024", "3", "0", "✗")


def test_few_columns_get_whole_labels_words_and_a_legend_of_only_their_symbols():
    assert printed(sketch("xp")).splitlines()[2:6] == [
        "openvino   2024.0.0  2024.1.0",
        "cpu        ✗ fail   ▲✓ pass",
        "",
        "✓ pass   ✗ fail   ▲ fixed",
    ]


@pytest.mark.parametrize("width", [60, 80, 200])
@pytest.mark.parametrize("label", ["2026.5.0.dev2026{:02}{:02}", "openvino 2024.{}, nncf 2.{}"])
def test_many_long_labels_wrap_and_lose_no_cell(label, width):
    columns = [label.format(month, day) for month in (7, 8, 9) for day in range(1, 25)]
    lines = printed(sketch("p" * 40 + "x" * 32, columns=columns), width).splitlines()
    cells = "".join(line[3:] for line in lines if line.startswith("cpu ")).replace(" ", "")
    assert cells == "✓" * 40 + "▼" + "✗" * 32
    assert max(cell_len(line) for line in lines if "farm log" not in line) <= width


def test_the_log_hint_names_the_failing_cell():
    assert "farm log 7 2 " in printed(sketch("xxp"))


def test_escape_codes_and_markup_are_not_replayed():
    nasty = "\x1b[2J[red]x[/red]"
    text = printed(sketch(({"device": nasty}, "x"), job=nasty, columns=[nasty], cell={"message": nasty}))
    assert "\x1b" not in text
    assert text.startswith("[red]x[/red]")


def test_a_run_with_no_cells_yet_says_so():
    assert "has not finished" in printed(sketch("", state="queued"))
