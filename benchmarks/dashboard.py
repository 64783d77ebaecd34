"""Times each page of the dashboard, over HTTP, with a million stored attempts.

    python -m benchmarks.dashboard [--database sqlite|postgresql] [--attempts N] [--requests N]

The lab has 200 jobs, 200 workers, a queue, a run of 10,000 cells and a log of 50 MB. Each request
for a run, a cell or a job names another one, so that no cache answers for the database.
The last column is the mean CPU time of the server, which a busy machine inflates less than the others.
It includes SQLite's work, but not PostgreSQL's.
"""

import argparse
import math
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import psutil
from sqlalchemy import func, insert, select, text

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.history import catch_up
from farm.judge.attempt_verdict import RULES_VERSION
from farm.judge.signatures import signature_of
from farm.records.access import TokenRole
from farm.records.history import SignatureSighting
from farm.records.hosts import Device, DeviceKind, Driver
from farm.records.nightly import NightBaseline, NightReport, NightStatus, RowResult
from farm.records.settings import Settings
from farm.records.verdicts import Verdict
from farm.store import history, nightly, runs, tables, tokens, workers
from tests.support.history import GOAL, HOST, job_named, matrix_of, store_run
from tests.support.jobs import CPU
from tests.support.lab import serving
from tests.support.reports import RELEASES
from tests.support.services import Postgres, Redis

TARGET_MS = 200
JOBS = [f"job-{number:03}" for number in range(200)]
ROWS = [{"device": device, "variant": variant} for device in ("cpu", "arc-a770") for variant in "abcd"]
NIGHTLIES = [f"2026.6.0.dev202611{day:02}" for day in range(1, 31)]
LARGE_ROWS = [{"device": "cpu", "variant": f"v{number}"} for number in range(345)]
WORKERS = 200


def cause(job: int) -> str:
    """Pairs of jobs share a bug."""
    return f"Kernel of operation {''.join(chr(97 + int(digit)) for digit in str(job // 2))} does not compile"


def seed(settings: Settings, attempts: int) -> tuple[int, int, int]:
    """Stores a run of each job and copies that round. Gives the last copy, the large run and the chatty."""
    dice = random.Random(0)

    def row(width: int) -> str:
        start, end = sorted(dice.sample(range(width + 1), 2))
        return "p" * width if dice.random() < 0.5 else "p" * start + "x" * (end - start) + "p" * (width - end)

    def failure(job: int) -> dict[str, str | None]:
        return {"message": cause(job), "signature": signature_of(cause(job))}

    with Coordinator(settings) as farm:
        with farm.store.files.receive() as log:
            log.write(b"[ INFO ] compiling one more of a great many kernels\n" * 1_000_000)
            log.write(cause(0).encode())
        with farm.store.write() as connection:
            for number, job in enumerate(JOBS):
                sketches = [(axes, row(len(RELEASES))) for axes in ROWS]
                store_run(connection, job, *sketches, versions=RELEASES, failure=failure(number))
        catch_up(farm.store, math.inf)
        with farm.store.write() as connection:
            rounds = math.ceil(attempts / (len(JOBS) * len(ROWS) * len(RELEASES)))
            copy_round(connection, rounds - 1)
            for number, job in enumerate(JOBS):
                sketches = [(axes, row(len(NIGHTLIES))) for axes in ROWS[:2]]
                run = store_run(connection, job, *sketches, versions=NIGHTLIES, failure=failure(number))
                watch(connection, job, run)
            sketches = [(axes, row(len(RELEASES))) for axes in LARGE_ROWS]
            large = store_run(connection, "large", *sketches, versions=RELEASES, failure=failure(0))
            chatty = store_run(connection, "chatty", "xx", failure=failure(0), log=log.file)
            fill_lab(connection)
        catch_up(farm.store, math.inf)
        if not farm.store.database.is_sqlite:
            with farm.store.database.engine.connect().execution_options(
                isolation_level="AUTOCOMMIT"
            ) as connection:
                connection.execute(text("VACUUM ANALYZE"))  # Autovacuum's work, which a bulk load outruns.
    return rounds * len(JOBS), large, chatty


def copy_round(connection, copies: int) -> None:
    last = {
        t: connection.scalar(select(func.max(t.c.id))) for t in (tables.runs, tables.cells, tables.attempts)
    }
    sightings = [
        SignatureSighting.model_validate_json(one)
        for one in connection.scalars(select(tables.sightings.c.sighting))
    ]
    for copy in range(1, copies + 1):
        for table in (*last, tables.links, tables.changes):
            sizes = {column: last.get(owner_of(column)) for column in table.c}
            own = {tables.runs.c.uuid: tables.runs.c.uuid + f"-{copy}"}
            shifted = [one + copy * size if size else own.get(one, one) for one, size in sizes.items()]
            key = table.primary_key.columns[0]
            connection.execute(insert(table).from_select(table.c, select(*shifted).where(key <= sizes[key])))
        for one in sightings:
            moved = {"run": one.run + copy * last[tables.runs], "cell": one.cell + copy * last[tables.cells]}
            history.replace_sightings(connection, moved["run"], [one.replace(**moved)])
    if connection.dialect.name == "postgresql":
        for table in last:
            connection.execute(select(func.setval(f"{table.name}_id_seq", func.max(table.c.id))))


def owner_of(column):
    """The table whose ids the column holds."""
    return (
        column.table if column.name == "id" else next((key.column.table for key in column.foreign_keys), None)
    )


def watch(connection, job: str, run: int) -> None:
    never = tables.now().replace(year=2999, month=1)
    nightly.save_watch(connection, nightly.StoredWatch(job_named(job), "0 3 * * *", NightBaseline()), never)
    passed = [RowResult(axes=axes, verdict=Verdict.PASS) for axes in ROWS]
    for build in NIGHTLIES:
        night = {"started": tables.now(), "status": NightStatus.PASSED, "version": build, "run": run}
        nightly.add_night(connection, NightReport(night=0, job=job, passed=passed, **night))


def fill_lab(connection) -> None:
    """The workers are silent, so what is queued stays queued."""
    driver = Driver(name="system", version="24.39")
    devices = (
        CPU,
        Device(id="0000:03:00.0", name="arc-a770", kind=DeviceKind.DGPU, drivers=(driver,)),
    )
    for number in range(WORKERS):
        name = f"bench-{number}"
        tokens.add_token(connection, name, TokenRole.WORKER)
        workers.save_worker(connection, HOST.replace(name=name, devices=devices), "session")
    for job in JOBS[:10]:
        runs.add_run(
            connection, job_named(job), matrix_of(ROWS, RELEASES), GOAL, fresh=True, rules=RULES_VERSION
        )


def measure(
    client: httpx.Client, server: psutil.Process, last_run: int, large: int, chatty: int, requests: int
) -> bool:
    dice = random.Random(1)
    size = len(ROWS) * len(RELEASES)

    def cells_of(run: int) -> list[int]:
        return [
            cell["id"] for row in client.get(f"/api/v1/runs/{run}").json()["rows"] for cell in row["cells"]
        ]

    def any_cell() -> str:
        cell = dice.randrange(last_run * size)
        return f"/runs/{cell // size + 1}/cells/{cell + 1}"

    def any_cause() -> str:
        return cause(dice.randrange(len(JOBS)))

    in_large, in_chatty = cells_of(large), cells_of(chatty)
    pages = {
        "what is new": lambda: "/",
        "runs": lambda: f"/runs?before={dice.randint(50, last_run)}",
        "runs, filtered": lambda: f"/runs?job={dice.choice(JOBS)}&state=done&since=2020-01-01",
        "all changes": lambda: f"/changes?page={dice.randint(1, 20)}",
        "a run": lambda: f"/runs/{dice.randint(1, last_run)}",
        "a run under way": lambda: f"/runs/{chatty + dice.randint(1, 10)}",
        "a run of 10,000 cells": lambda: f"/runs/{large}?page={dice.randint(1, 11)}",
        "a cell": any_cell,
        "a cell of that large run": lambda: f"/runs/{large}/cells/{dice.choice(in_large)}",
        "a cell with a 50 MB log": lambda: f"/runs/{chatty}/cells/{in_chatty[0]}",
        "that log's excerpt": lambda: f"/runs/{chatty}/cells/{in_chatty[0]}?log=1",
        "all jobs": lambda: f"/jobs?page={dice.randint(1, 5)}",
        "a job's history": lambda: f"/history?job={dice.choice(JOBS)}",
        "two versions": lambda: "/compare?old={}&new={}".format(*dice.sample(RELEASES, 2)),
        "a signature": lambda: f"/signatures/{signature_of(any_cause())}",
        "search": lambda: f"/search?q={any_cause()}",
        "search, common words": lambda: "/search?q=does not compile",
        "search, a bare crash": lambda: "/search?q=Segmentation fault",
        "nights": lambda: f"/nights?page={dice.randint(1, 8)}",
        "the lab": lambda: f"/lab?page={dice.randint(1, 5)}",
        "submit": lambda: "/submit",
        "feed": lambda: "/feed.atom",
        "metrics": lambda: "/metrics",
    }
    print(f"{'ms':26}{'first':>8}{'median':>8}{'95%':>8}{'CPU':>8}")
    met = True
    for name, address in pages.items():
        began = sum(server.cpu_times()[:2])
        times = [
            client.get(address()).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(requests)
        ]
        cpu = (sum(server.cpu_times()[:2]) - began) * 1000 / requests
        most = sorted(times)[math.ceil(0.95 * requests) - 1]
        met &= most < TARGET_MS
        missed = "" if most < TARGET_MS else "  missed"
        print(f"{name:26}{times[0]:8.0f}{statistics.median(times):8.0f}{most:8.0f}{cpu:8.0f}{missed}")
    return met


def benchmark(database: str, attempts: int, requests: int) -> bool:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="farm-benchmark-")))
        url = (
            stack.enter_context(closing(Postgres())).start().new_database() if database != "sqlite" else None
        )
        settings = Settings(home=folder / "home", cache=folder / "cache", database_url=url)
        began = time.monotonic()
        seeded = seed(settings, attempts)
        print(f"\n{database}: {seeded[-1]:,} runs, seeded in {time.monotonic() - began:.0f} s")
        broker = stack.enter_context(closing(Redis(folder))).start()
        variables = {
            "FARM_DATABASE_URL": url or "",
            "FARM_BROKER_URL": broker.url,
            "FARM_NIGHTLY_INDEX": folder,
        }
        server = stack.enter_context(serving(settings.home, **variables))
        client = stack.enter_context(httpx.Client(base_url=server.url, trust_env=False, timeout=60))
        return measure(client, psutil.Process(server.process.pid), *seeded, requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="default: both")
    parser.add_argument("--attempts", type=int, default=1_000_000, help="at least this many")
    parser.add_argument("--requests", type=int, default=40, help="for each page")
    options = parser.parse_args()
    databases = [options.database] if options.database else ["sqlite", "postgresql"]
    met = [benchmark(database, options.attempts, options.requests) for database in databases]
    raise SystemExit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
