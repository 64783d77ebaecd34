"""JUnit XML for a CI server: a suite per run and a test case per cell."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from farm.records.report import Cell, RunReport
from farm.records.verdicts import Verdict
from farm.report.phrases import column_name, row_label
from farm.report.sentences import answer
from farm.report.text import one_line, plain

_TAGS = {
    Verdict.FAIL: "failure",
    Verdict.FLAKY: "failure",
    Verdict.ERROR: "error",
    Verdict.UNTESTABLE: "skipped",
    Verdict.PENDING: "skipped",
    Verdict.CANCELLED: "skipped",
}


def render_junit(reports: Sequence[RunReport]) -> str:
    root = Element("testsuites", _tally(reports), name="farm")
    root.extend([_suite(report) for report in reports])
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _tally(reports: Sequence[RunReport]) -> dict[str, str]:
    tags = Counter(_TAGS.get(cell.verdict) for report in reports for row in report.rows for cell in row.cells)
    counts = {"failures": tags["failure"], "errors": tags["error"], "skipped": tags["skipped"]}
    return {name: str(count) for name, count in {"tests": tags.total(), **counts}.items()}


def _suite(report: RunReport) -> Element:
    timestamp = report.created.strftime("%Y-%m-%dT%H:%M:%S")
    suite = Element("testsuite", _tally([report]), name=one_line(report.job), timestamp=timestamp)
    SubElement(SubElement(suite, "properties"), "property", name="run", value=str(report.run))
    for row in report.rows:
        group = one_line(f"{report.job}.{row_label(row.axes)}")
        for cell in row.cells:
            name = one_line(column_name(report.across, cell.version))
            _outcome(SubElement(suite, "testcase", classname=group, name=name), cell, report.run)
    SubElement(suite, "system-out").text = "\n".join(answer(report))
    return suite


def _outcome(case: Element, cell: Cell, run: int) -> None:
    if cell.verdict is Verdict.COMPILES:
        SubElement(case, "system-out").text = "It compiles. No inference was run."
    if not (tag := _TAGS.get(cell.verdict)):
        return
    cause = cell.message or cell.reason or cell.verdict
    outcome = SubElement(case, tag, message=one_line(cause, 500))
    if tag != "skipped":
        outcome.set("type", cell.kind if cell.verdict is Verdict.FAIL and cell.kind else cell.verdict)
        outcome.text = plain("\n".join([cause, *cell.notes, f"Log: farm log {run} {cell.id}"]))
