"""Writes this version's sample database, once for each release: python -m tests.store.released.write

The coordinator is the real one. Its catalogue and its worker's observations are made up.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import nightly, results, runs
from farm.job.load import load_job
from farm.records.access import TokenRole
from farm.records.job import Overrides
from farm.records.runs import BisectGoal, MatrixGoal
from farm.records.settings import Settings
from farm.records.submission import Submission
from farm.store.tokens import add_token
from tests.support.fleets import HandFleet
from tests.support.jobs import JOBS, ListedCatalogue
from tests.support.records import raising, seen

JOB = JOBS / "cpu-scatter-update-scalar-index" / "job.yaml"


def world(work):
    broken = work.setup.repro.kind == "script" and work.setup.environment.openvino.version >= "2024.3"
    return raising("ScatterUpdate node with name 'a' do not support scalar input") if broken else seen()


def contents(coordinator):
    """All that the database shows its users."""
    reports = [results.report(coordinator, one.run) for one in results.list_runs(coordinator)]
    cells = [(report.run, cell.id) for report in reports for row in report.rows for cell in row.cells]
    records = {
        "reports": reports,
        "cells": [results.detail(coordinator, *cell) for cell in cells],
        "watches": nightly.list_watches(coordinator),
    }
    return {name: [one.model_dump(mode="json") for one in found] for name, found in records.items()}


def main():
    stem = Path(__file__).with_name(version("ov-farm"))
    with tempfile.TemporaryDirectory() as folder:
        with Coordinator(Settings(home=Path(folder), cache=Path(folder)), HandFleet) as coordinator:
            coordinator.catalogue = ListedCatalogue()
            coordinator.catalogue.warnings = []
            loaded = load_job(JOB.relative_to(Path.cwd()), Overrides(openvino="2024.0..2024.3"))
            for path in loaded.paths.values():
                coordinator.files.add(path)
            for goal in (MatrixGoal(), BisectGoal()):
                coordinator.drive(runs.submit(coordinator, Submission(job=loaded.job, goal=goal)).run)
                coordinator.fleet.drain(world)
            nightly.add_watch(coordinator, loaded.job)
            with coordinator.database.write() as connection:
                add_token(connection, "lab-1", TokenRole.WORKER)
            Path(f"{stem}.json").write_text(json.dumps(contents(coordinator)) + "\n")
        with closing(sqlite3.connect(Path(folder, "farm.db"))) as database:
            Path(f"{stem}.sql").write_text("\n".join(database.iterdump()) + "\n")


if __name__ == "__main__":
    main()
