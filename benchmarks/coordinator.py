"""One `farm serve` on PostgreSQL and Redis, with simulated workers and a long queue.

    python -m benchmarks.coordinator [--workers 1000] [--cells 100000] [--runs 1] [--seconds 150] [--rival]

By default the queue is a single run, the hardest case for memory. Each of its 100 releases lists five
wheels, as real ones do, and one row in 50 fails on the second release. Every result brings a log of its own.
So large a run is planned every two minutes, and the default time takes that in.

`--rival` first runs this benchmark as release 0.1.0 had it, with 200 workers. That needs a git clone.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Sequence
from datetime import timedelta
from pathlib import Path

import psutil
import uvloop

from benchmarks.crowd import BUG, HOST, Crowd, outcome
from benchmarks.durable_lab import durable_lab
from benchmarks.figures import Figure, peak_megabytes, print_figures
from farm.coordinator.attempts import Attempts, WorkerLink
from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import runs
from farm.coordinator.worker_state import WorkerState
from farm.records.hosts import Host
from farm.records.runs import AttemptState
from farm.store import attempts, cells, queue
from farm.store.database import batches
from tests.support.indexes import make_wheel
from tests.support.lab import Lab
from tests.support.services import Postgres, wait_until

RELEASES = [f"2025.{number}.0" for number in range(100)]
RIVAL = "a9b70bc"
SHORT_QUEUE = 1000
WARM_UP_SECONDS = 4
ROUNDS = 100


class OneFreeDevice:
    """A fleet whose one worker claims what it is sent. It shares the queue's cost with no other."""

    patience = lease = timedelta(hours=1)
    broker_trouble: str | None = None

    def __init__(self, coordinator: Coordinator) -> None:
        self._state = WorkerState(HOST.replace(name="stopwatch"))
        self._link = WorkerLink(coordinator.store, coordinator.active, self._state.host.name)

    def hosts(self, named: Collection[str] | None) -> list[Host]:
        return [self._state.host]

    def workers(self) -> list[WorkerState]:
        return [WorkerState(host=self._state.host)]

    def ready_workers(self) -> list[WorkerState]:
        return [self._state]

    def send(self, messages: Sequence[tuple[str, int]]) -> None:
        assert all(self._link.claim(attempt) for _, attempt in messages)

    def tend(self) -> None:
        pass

    def close(self) -> None:
        pass


def offline_index(folder: Path) -> dict[str, str | Path]:
    """Variables under which the coordinator knows only of RELEASES."""
    for release in RELEASES:
        for minor in range(9, 14):
            tag = f"cp3{minor}-cp3{minor}-manylinux2014_x86_64"
            make_wheel(folder / "wheels", "openvino", release, tag=tag, build=20000)
    only = {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"}
    return {**only, "PIP_FIND_LINKS": folder / "wheels", "FARM_CACHE": folder / "cache"}


def submit(lab: Lab, name: str, size: int) -> int:
    variants = {
        f"v{row}": {"env": {"ROW": f"{name} {row}", BUG: RELEASES[1] if row % 50 == 0 else "none"}}
        for row in range(size // len(RELEASES))
    }
    (lab.folder / "jobs").mkdir(exist_ok=True)
    (lab.folder / "jobs" / "repro.py").write_text("import openvino\n")
    return int(lab.submit(json.dumps({"openvino": "all", "script": "repro.py", "variants": variants}), name))


def count(lab: Lab, submitted: list[int], state: AttemptState) -> int:
    with lab.database.read() as connection:
        return sum(queue.count_attempts(connection, run)[state] for run in submitted)


def await_queue(lab: Lab, run: int) -> None:
    wait_until(lambda: time.sleep(0.5) or lab.remote.ask(runs.progress, run).total, "the plan", 900)


def scheduling_ms(lab: Lab, submitted: list[int]) -> float:
    """The median time to choose and grant one attempt, by the coordinator's own code on its database."""
    settings = lab.settings.replace(home=lab.folder / "stopwatch")
    times = []
    with Coordinator(settings, OneFreeDevice) as coordinator:
        for run in submitted:
            coordinator.drive(run)
        for _ in range(ROUNDS):
            began = time.perf_counter()
            coordinator.dispatcher.step()
            times.append(time.perf_counter() - began)
            with coordinator.store.write() as connection:
                (granted,) = queue.under_way(connection)
                queue.requeue(connection, [granted.attempt], [AttemptState.RUNNING])
    return 1000 * statistics.median(times)


async def throughput(lab: Lab, postgres: Postgres, crowd: Crowd, seconds: float) -> list[Figure]:
    def database_seconds() -> float:
        server = psutil.Process(postgres.process.pid)
        return float(sum(sum(one.cpu_times()[:4]) for one in (server, *server.children())))

    meters = {
        "the coordinator": lab.server.cpu_seconds,
        "PostgreSQL": database_seconds,
        "Redis": lab.redis.cpu_seconds,
        "the simulated workers": time.process_time,
    }
    async with crowd.working():
        await asyncio.sleep(WARM_UP_SECONDS)
        began, earlier, before = time.monotonic(), crowd.results, {n: meter() for n, meter in meters.items()}
        await asyncio.sleep(seconds)
        results = crowd.results - earlier
        return [Figure("results", results / (time.monotonic() - began), "a second", ("at least", 100))] + [
            Figure(f"CPU for each result, in {name}", 1000 * (meter() - before[name]) / results, "ms")
            for name, meter in meters.items()
        ]


def finish_the_rest(lab: Lab, run: int) -> None:
    """Results take memory, so the peak would otherwise be lower on a slower machine."""
    with lab.database.read() as connection:
        waiting = sorted(queue.open_attempts(connection, run))
    with Coordinator(lab.settings, OneFreeDevice) as side:
        for batch in batches(waiting):
            stored = side.store.query(attempts.load_attempts, batch).values()
            setups = side.store.query(cells.load_setups, [one.setup_key for one in stored])
            results = [(one, *outcome(one.id, setups[one.setup_key])) for one in stored]
            side.store.files.add_contents(log for *_, log in results)
            observed = [(one, setups[one.setup_key], observation) for one, observation, _ in results]
            Attempts(side.store, side.active).conclude(observed, expected=[AttemptState.QUEUED])


def measure(lab: Lab, postgres: Postgres, given: argparse.Namespace) -> list[Figure]:
    crowd = Crowd(lab, given.workers)
    uvloop.run(crowd.join())
    small = submit(lab, "small", SHORT_QUEUE)
    await_queue(lab, small)
    short = scheduling_ms(lab, [small])
    lab.remote.ask(runs.cancel, small)

    began = time.monotonic()
    submitted = [submit(lab, f"job-{number}", given.cells // given.runs) for number in range(given.runs)]
    for run in submitted:
        await_queue(lab, run)
    queueing, queued = time.monotonic() - began, count(lab, submitted, AttemptState.QUEUED)
    long = scheduling_ms(lab, submitted)

    figures = uvloop.run(throughput(lab, postgres, crowd, given.seconds))
    assert count(lab, submitted, AttemptState.DONE) == crowd.results, "results were lost or doubled"
    finish_the_rest(lab, submitted[0])
    # Cancelling plans the run once more, which like its report must count towards the peak.
    lab.remote.ask(runs.cancel, submitted[0])
    assert any(cell.verdict.good for row in lab.report(submitted[0]).rows for cell in row.cells)
    return [
        *figures,
        Figure("the coordinator's peak memory", peak_megabytes(lab.server.process.pid), "MB", ("under", 500)),
        Figure(f"submitting and queueing {queued:,} cells", queueing, "s"),
        Figure(f"scheduling one attempt of {SHORT_QUEUE:,}", short, "ms"),
        Figure(f"scheduling one attempt of {queued:,}", long, "ms"),
        # Two medians of the same work differ by up to a fifth.
        Figure("the second against the first", long / short, "times", ("at most", 1.25)),
    ]


def measure_rival(given: argparse.Namespace) -> list[Figure]:
    archive = subprocess.check_output(["git", "archive", RIVAL], cwd=Path(__file__).parents[1])
    options = [f"--{name}={getattr(given, name)}" for name in ("cells", "runs", "seconds")]
    with tempfile.TemporaryDirectory(prefix="farm-rival-") as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        sources = os.pathsep.join(f"{folder}/{one}" for one in (".", "workers", "web", "migrations"))
        command = [sys.executable, "-m", "benchmarks.coordinator", "--workers=200", *options]
        variables = os.environ | {"PYTHONPATH": sources, "COLUMNS": "200"}
        table = subprocess.check_output(command, cwd=folder, env=variables, text=True)
    rows = {row[0]: row[1] for line in table.splitlines() if len(row := re.split(r"  +", line)) > 1}
    return [
        Figure(f"0.1.0: {what}", float(value.replace(",", "")), unit)
        for what in ("results", "CPU for each result, in the coordinator", "the coordinator's peak memory")
        for value, unit in [rows[what].split(" ", 1)]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"--workers": 1000, "--cells": 100_000, "--runs": 1, "--seconds": 150}.items():
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--rival", action="store_true")
    given = parser.parse_args()
    rival = measure_rival(given) if given.rival else None
    with (
        tempfile.TemporaryDirectory(prefix="farm-index-") as folder,
        durable_lab(**offline_index(Path(folder))) as (lab, postgres),
    ):
        figures = measure(lab, postgres, given)
    if rival:
        figures += [
            *rival,
            Figure("results, against 0.1.0", figures[0].value / rival[0].value, "times", ("at least", 2)),
        ]
    print_figures(figures)


if __name__ == "__main__":
    main()
