"""Ended runs, written straight to the store from a sketch of each row."""

from functools import cache

from sqlalchemy import insert

from farm.judge.attempt_verdict import RULES_VERSION
from farm.judge.changes import steps_along
from farm.records.builds import Build, Channel
from farm.records.hosts import Host
from farm.records.job import Job, Variant
from farm.records.matrix import Column, Matrix, Row
from farm.records.runs import AttemptState, MatrixGoal, Role, RunState
from farm.records.setup import CommandRepro
from farm.records.verdicts import Finding
from farm.store import attempts, cells, runs, tables
from farm.store.cells import StoredCell, StoredChange
from tests.support.records import CPU, a_setup, seen
from tests.support.reports import SKETCHES

HOST = Host(name="bench-1", kernel="6.8", isa="avx2", python="3.11")
GOAL = MatrixGoal()


def job_named(name, issue=None):
    return Job(
        name=name, issue=issue, text=f"name: {name}", variants=[Variant(repro=CommandRepro(command="true"))]
    )


def matrix_of(rows, versions, target=CPU, **setup):
    """Takes each row's axes."""
    builds = [
        Build(version=one, channel=Channel.NIGHTLY if "dev" in one else Channel.RELEASE) for one in versions
    ]
    return Matrix(
        across="openvino",
        columns=tuple(Column(label=build.version, openvino=build) for build in builds),
        rows=tuple(Row(axes=axes, setup=a_setup(target=target, config=axes, **setup)) for axes in rows),
        cpu=CPU,
    )


def store_run(
    connection, name, *rows, versions=None, failure=None, issue=None, host=HOST, log=None, goal=GOAL, **setup
) -> int:
    """Rows are as for `sketch`. `failure` holds fields for every failing cell. Each cell has one attempt."""
    rows = [({"device": "cpu"}, row) if isinstance(row, str) else row for row in rows]
    versions = versions or [f"2024.{minor}.0" for minor in range(len(rows[0][1]))]
    matrix = matrix_of([axes for axes, _ in rows], versions, **setup)
    run = runs.add_run(connection, job_named(name, issue), matrix, goal, fresh=False, rules=RULES_VERSION)

    @cache
    def finding(letter):
        fields = SKETCHES[letter] | {"witnessed": True}
        return Finding(**fields | (failure or {}) if fields["verdict"].bad else fields)

    setups, stored = {}, []
    for row, (_, letters) in enumerate(rows):
        for column, letter in enumerate(letters):
            if letter != " ":
                own = matrix.rows[row].setup_at(matrix.columns[column])
                setups[key := own.digest()] = own
                point, label = (row, column), versions[column]
                tried = {"wanted": 1, "attempts": 1, "reused": False, "host": host.name}
                cell = StoredCell(
                    0, f"{row} {column}", Role.MATRIX, point, label, key, finding=finding(letter), **tried
                )
                stored.append(cell)
    cells.add_setups(connection, list(setups.items()))
    ids = cells.add_cells(connection, run, stored)
    _add_attempts(connection, run, {ids[cell.key]: cell for cell in stored}, host, log)
    changes = [
        StoredChange(ids[f"{row} {step.before}"], ids[f"{row} {step.after}"], step.type)
        for row, (_, letters) in enumerate(rows)
        for step in steps_along({place: finding(one) for place, one in enumerate(letters) if one != " "})
    ]
    cells.replace_changes(connection, run, changes)
    runs.move_run(connection, run, RunState.DONE, expected=[RunState.QUEUED])
    return run


def _add_attempts(connection, run, stored, host, log):
    @cache
    def observation(version):
        packages = {
            "numpy": "1.26.4" if version < "2024.1" else "2.1.0",
            "openvino": version,
            "packaging": "24",
        }
        return seen(log=log, python="3.11.9", packages=packages, seconds=1.5).model_dump_json()

    alike = {
        "run_id": run,
        "ordinal": 0,
        "state": AttemptState.DONE,
        "lane": "",
        "environment": "",
        "rank": 0,
    }
    alike |= {
        "turn": 0,
        "reusable": False,
        "worker": host.name,
        "host_key": attempts.add_hosts(connection, [host])[0],
    }
    alike |= {"started": tables.now(), "finished": tables.now()}
    rows = [
        alike | {"cell_id": id, "setup_key": cell.setup_key, "observation": observation(cell.version)}
        for id, cell in stored.items()
    ]
    table = tables.attempts
    added = connection.execute(insert(table).returning(table.c.cell_id, table.c.id), rows).all()
    attempts.add_links(connection, [(cell, attempt, stored[cell].finding) for cell, attempt in added])
