import tracemalloc

import pytest

from farm.report.logs import cause_line, excerpt

LOG = "start\n[GPU] error:   shapes [1,2]\n   and [3] do not match\nRuntimeError: outer\n"


@pytest.mark.parametrize(
    ("cause", "line"),
    [
        ("error: shapes [1,2] and [3] do not match", 1),
        ("and [3] do not…", 2),
        ("ValueError: shapes [1,2] and [3]", 1),
        ("something else: outer", None),
        ("", None),
        (None, None),
    ],
)
def test_the_cause_is_found_however_its_whitespace_was_collapsed(cause, line):
    assert cause_line(LOG, cause) == line


def test_a_short_log_is_kept_whole_but_plain(tmp_path):
    (tmp_path / "log").write_bytes(b"\x1b[31mred\xff\n")
    assert excerpt(tmp_path / "log", None, 100) == "red\ufffd\n"


@pytest.mark.parametrize("before", [0, 1500, (1 << 20) - 16, 10 << 20, 20 << 20])
def test_a_huge_log_is_cut_around_its_cause_without_being_loaded(tmp_path, before):
    path = tmp_path / "log"
    path.write_bytes(
        b"first\n" + b"." * before + b"\nthe real cause\n" + b"." * ((20 << 20) - before) + b"\nlast"
    )
    tracemalloc.start()
    text = excerpt(path, "the real cause", 4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (text[:5], text.count("the real cause"), text[-4:]) == ("first", 1, "last")
    assert "bytes left out" in text
    assert len(text) < 4100
    assert peak < 4 << 20
