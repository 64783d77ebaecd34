"""One line per cell, safe to open in a spreadsheet."""

import csv
import io

from farm.records.report import RunReport
from farm.report.text import one_line

_FIELDS = (
    "version",
    "verdict",
    "kind",
    "signature",
    "message",
    "reason",
    "matches_bug",
    "disputed",
    "attempts",
    "reused",
    "witnessed",
    "virtual",
    "build",
    "host",
    "driver",
)


def render_csv(report: RunReport) -> str:
    axes = list(dict.fromkeys(name for row in report.rows for name in row.axes))
    metric = ["metric"] * any(cell.metric is not None for row in report.rows for cell in row.cells)
    # A row's `driver` is a name and a cell's is what ran, and a package may be called anything.
    titles = ["run", "job", "cell", "across", *_FIELDS, "change", *(f"axis:{name}" for name in axes), *metric]
    text = io.StringIO()
    # Quoted throughout, so that a spreadsheet which splits on semicolons cannot start a formula mid-field.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(map(_inert, titles))
    for row in report.rows:
        changes = {change.after_cell: change.type for change in row.changes}
        for cell in row.cells:
            place = [report.run, report.job, cell.id, report.across]
            facts = [getattr(cell, field) for field in _FIELDS]
            texts = map(_inert, [*place, *facts, changes.get(cell.id), *map(row.axes.get, axes)])
            writer.writerow([*texts, *[cell.metric] * len(metric)])
    return text.getvalue()


def _inert(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = "" if value is None else one_line(str(value))
    return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
