import csv
import io
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farm.report.csv import render_csv
from farm.report.junit import render_junit
from tests.support.reports import sketch


def records(report):
    return list(csv.DictReader(io.StringIO(render_csv(report))))


def test_csv_has_a_line_per_cell():
    assert [(r["axis:device"], r["version"], r["verdict"], r["change"]) for r in records(sketch("xp"))] == [
        ("cpu", "2024.0.0", "fail", ""),
        ("cpu", "2024.1.0", "pass", "fixed"),
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n =1", "\x1b[0m=1"])
def test_no_csv_field_starts_a_formula(text):
    [record] = records(sketch(({"device": text}, "x"), job=text, cell={"message": text}))
    assert {record[field][0] for field in ("job", "axis:device", "message")} == {"'"}


def test_junit_tells_failures_from_lab_errors_and_from_what_did_not_run():
    root = ElementTree.fromstring(render_junit([sketch("pxfuewk"), sketch("p")]))
    outcomes = [[child.tag for child in case] for case in root.iter("testcase")]
    assert outcomes == [[], ["failure"], ["failure"], ["skipped"], ["error"], ["skipped"], ["skipped"], []]
    assert root.attrib == {"name": "farm", "tests": "8", "failures": "2", "errors": "1", "skipped": "3"}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(st.sampled_from('<>&"]\x00\x1b\uffff') | st.characters(codec="utf-8")))
def test_junit_is_valid_xml_whatever_a_repro_prints(text):
    report = sketch(
        ({"device": text}, "x"), job=text, columns=[text], cell={"message": text, "notes": [text]}
    )
    assert ElementTree.fromstring(render_junit([report]).encode()).get("failures") == "1"
