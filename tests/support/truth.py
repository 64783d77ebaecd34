"""Holds a run's JSON against a case's truth.json, which was measured outside farm."""

import json
from itertools import pairwise

from packaging.version import Version

from tests.support.jobs import JOBS

CASES = sorted(path.parent for path in JOBS.glob("*/truth.json"))


def truth_rows(case):
    return json.loads((case / "truth.json").read_text())["rows"]


def has_a_bug(case):
    return any(span[2] not in ("pass", "compiles") for row in truth_rows(case) for span in row["spans"])


BUGS = list(filter(has_a_bug, CASES))
"""These were measured on every release. The other examples are slow, so only `make truth` runs them."""


def versions_around_changes(case):
    """Both sides of every border between two spans, oldest first."""
    borders = [(one[1], other[0]) for row in truth_rows(case) for one, other in pairwise(row["spans"])]
    return sorted({version for border in borders for version in border}, key=Version)


def check_against_truth(report, case):
    """Every difference in verdicts, signatures and changes, over the versions that the run holds."""
    problems = []
    for truth in truth_rows(case):
        rows = [row for row in report["rows"] if truth["axes"].items() <= row["axes"].items()]
        if len(rows) != 1:
            problems.append(f"{truth['axes']}: {len(rows)} rows, not one")
            continue
        problems += [f"{truth['axes']} {problem}" for problem in _check_row(rows[0], truth["spans"])]
    return problems


def _check_row(row, spans):
    placed = [
        (cell, span)
        for cell in row["cells"]
        for span in spans
        if Version(span[0]) <= Version(cell["version"]) <= Version(span[1])
    ]
    if not placed:
        yield "has no cell that the truth covers"
    for cell, span in placed:
        if cell["verdict"] not in (("fail", "flaky") if span[2] == "flaky" else (span[2],)):
            yield f"{cell['version']}: {cell['verdict']} ({cell['message'] or cell['reason']}), not {span[2]}"

    tested = [(cell, span) for cell, span in placed if span[2] != "untestable"]
    expected = []
    for (before, one), (after, other) in pairwise(tested):
        causes = one[3:], other[3:]
        if all(causes) and (causes[0] == causes[1]) != (before["signature"] == after["signature"]):
            yield f"signatures of {before['message']!r} ({before['version']}) and {after['message']!r}"
        if causes[0] != causes[1]:
            kind = "changed" if all(causes) else "fixed" if causes[0] else "regressed"
            expected.append((kind, before["version"], after["version"]))
    covered = {cell["version"] for cell, _ in placed}
    found = [(c["type"], c["before"], c["after"]) for c in row["changes"] if c["after"] in covered]
    untestable = {cell["version"] for cell, span in placed if span[2] == "untestable"}
    lacking = {"gained": 1, "lost": 2}
    found = [one for one in found if one[0] not in lacking or one[lacking[one[0]]] not in untestable]
    if found != expected:
        yield f"changes {found}, not {expected}"
