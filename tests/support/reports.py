"""Example reports: from a sketch of each row, or from the measured truth of an example job."""

import json
from datetime import UTC, datetime
from itertools import count

from farm.judge.changes import steps_along
from farm.records.builds import Build, Environment
from farm.records.hosts import DeviceKind, Host, Target
from farm.records.observation import Observation, Stage, Witness
from farm.records.reasons import Code
from farm.records.report import AttemptDetail, Cell, CellDetail, Change, RowReport, RunReport
from farm.records.runs import AttemptState, Role, RunState
from farm.records.setup import ModelRepro, Setup
from farm.records.verdicts import Kind, Verdict, untestable
from farm.report.reasons import worded
from tests.support.jobs import JOBS
from tests.support.records import PASS

_PATCHES = {2023: (3, 1, 1, 1), 2024: (1,) * 7, 2025: (1, 1, 1, 1, 2), 2026: (1, 1, 2, 2, 2, 2)}
RELEASES = [
    f"{year}.{minor}.{patch}"
    for year, minors in _PATCHES.items()
    for minor, patches in enumerate(minors)
    for patch in range(patches)
]


def _lacking(code, message):
    return worded(untestable(code, message=message)).model_dump(exclude_defaults=True)


_FAILS = {"verdict": Verdict.FAIL, "kind": Kind.EXCEPTION}
SKETCHES = {
    "p": {"verdict": Verdict.PASS},
    "c": {"verdict": Verdict.COMPILES},
    "x": {**_FAILS, "signature": "9f2c41d0", "message": "Kernel does not compile"},
    "y": {**_FAILS, "signature": "77aa01bc", "message": "Shapes are inconsistent"},
    "o": {**_FAILS, "signature": "0c0ffee0", "message": "Out of handles", "matches_bug": False},
    "d": {**_FAILS, "kind": Kind.MISMATCH, "signature": "d15bd15b", "message": "y differs", "disputed": True},
    "f": {
        **_FAILS,
        "verdict": Verdict.FLAKY,
        "signature": "9f2c41d0",
        "message": "Kernel does not compile",
        "notes": ("failed 1 of 3 attempts",),
    },
    "u": {"verdict": Verdict.UNTESTABLE, "reason": "this build does not list the device"},
    "l": _lacking(Code.LACKS_OPERATION, message="No rule for DeformConv"),
    "m": _lacking(Code.LACKS_NAME, message="No module named 'openvino.runtime'"),
    "h": worded(PASS.remarking(Code.OLD_IMPORT_HELPED, name="openvino.runtime")).model_dump(
        exclude_defaults=True
    ),
    "e": {"verdict": Verdict.ERROR, "reason": "the disk is full"},
    "w": {"verdict": Verdict.PENDING, "attempts": 0},
    "k": {"verdict": Verdict.CANCELLED, "attempts": 0},
}


def sketch(*rows, columns=None, cell=None, **fields):
    """A row is a letter of SKETCHES per column (a blank for no cell), or its axes and such letters."""
    rows = [({"device": "cpu"}, row) if isinstance(row, str) else row for row in rows]
    columns = columns or [f"2024.{minor}.0" for minor in range(len(rows[0][1]))]
    findings = [
        (axes, [SKETCHES[letter] | (cell or {}) if letter != " " else None for letter in letters])
        for axes, letters in rows
    ]
    return _report(findings, columns, **fields)


def from_truth(job):
    rows = []
    for row in json.loads((JOBS / job / "truth.json").read_text())["rows"]:
        findings = []
        for first, last, verdict, *cause in row["spans"]:
            finding = SKETCHES[{"flaky": "f", "fail": "x"}.get(verdict, verdict[0])]
            if cause:
                finding = finding | {"signature": cause[0].encode().hex()[-8:], "message": cause[0]}
            findings += [finding] * (RELEASES.index(last) - RELEASES.index(first) + 1)
        device = "virtual-iris-xe" if job.startswith("gpu") else "cpu"
        rows.append(({"device": device} | row["axes"], findings))
    return _report(rows, RELEASES, job=job)


def details_of(report, **setup_fields):
    """A detail for every cell, as if the job were a model."""
    details = {}
    for row in report.rows:
        for cell in row.cells:
            kind = DeviceKind.DGPU if cell.virtual else DeviceKind.CPU
            setup = {
                "repro": ModelRepro(model="net.xml"),
                "environment": Environment(openvino=Build(version=cell.version)),
                "target": Target(device=row.axes["device"], kind=kind, virtual=cell.virtual, host_kind="x"),
            }
            seen = Observation(
                exit_code=int(cell.verdict.bad),
                stage=Stage.COMPILE,
                witness=Witness(touched=True, build=cell.build),
                python="3.11.9",
                packages={"numpy": "1.26.4", "openvino": cell.version},
                seconds=1.5,
            )
            attempt = AttemptDetail(
                id=cell.id,
                ordinal=0,
                state=AttemptState.DONE,
                poisoned=False,
                reused=False,
                host=Host(name="bench-1", kernel="6.8", isa="avx2", python="3.11"),
                finding=cell,
                observation=seen,
            )
            details[cell.id] = CellDetail(
                run=report.run,
                role=Role.MATRIX,
                axes=row.axes,
                cell=cell,
                setup=Setup(**setup | setup_fields),
                attempts=(attempt,),
            )
    return details


def _report(rows, columns, confirmed=True, **fields):
    ids = count(1)
    built = []
    for axes, findings in rows:
        common = {"attempts": 1, "witnessed": True, "virtual": axes["device"].startswith("virtual")}
        cells = {
            place: Cell(id=next(ids), version=label, build=f"{label}-1-{place:011x}", **common | finding)
            for place, (label, finding) in enumerate(zip(columns, findings, strict=True))
            if finding
        }
        changes = [_change(step, cells, columns, confirmed) for step in steps_along(cells)]
        built.append(RowReport(axes=axes, cells=tuple(cells.values()), changes=changes))
    header = {"run": 7, "job": "example", "state": RunState.DONE, "across": "openvino"}
    created = datetime(2026, 10, 14, 9, 30, tzinfo=UTC)
    return RunReport(**header | fields, created=created, columns=columns, rows=built)


def _change(step, cells, columns, confirmed):
    return Change.between(
        cells[step.before],
        cells[step.after],
        type=step.type,
        gap=columns[step.before + 1 : step.after],
        confirmed=confirmed,
    )
