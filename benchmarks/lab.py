"""Measures a lab on PostgreSQL and Redis.

python -m benchmarks.lab load [--workers 200] [--cells 100000] [--seconds 30]
python -m benchmarks.lab idle [--cells 100]
python -m benchmarks.lab stream [--gigabytes 2]
"""

import argparse
import base64
import hashlib
import http.client
import json
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, pairwise
from pathlib import Path

import psutil
import redis

from farm.coordinator.operations import results
from farm.records.access import WORKER_API
from farm.records.files import File
from farm.records.hosts import Device, DeviceKind, Host
from farm.records.messages import PROTOCOL_HEADER, SESSION_HEADER, Claim, Grant, Heartbeat, Hello, Result
from farm.records.observation import Observation, Stage
from farm.records.protocol import PROTOCOL_VERSION
from farm_worker.lab.broker import queue_of
from tests.support.lab import FARM, Lab, environment, joined
from tests.support.services import Postgres, Service

CELLS_IN_A_JOB = 1000
HOST = Host(
    name="",
    kernel="6.8",
    isa="avx2",
    python="3.11",
    devices=(Device(id="cpu", name="cpu", kind=DeviceKind.CPU),),
)


class Crowd:
    """Workers that speak the real protocol and finish each cell at once, at little cost to this machine."""

    def __init__(self, lab: Lab, count: int):
        self.lab, self.results, self.stop = lab, 0, threading.Event()
        self.tokens = {queue_of(f"w{number}"): lab.token(f"w{number}") for number in range(count)}
        self.connections = threading.local()
        for worker in self.tokens:
            self.post(worker, "/hello", Hello(host=HOST))

    def post(self, worker: str, path: str, body) -> bytes:
        if not hasattr(self.connections, "own"):
            self.connections.own = http.client.HTTPConnection(self.lab.server.url.removeprefix("http://"))
        headers = {"Authorization": f"Bearer {self.tokens[worker]}", SESSION_HEADER: "1"}
        headers[PROTOCOL_HEADER] = str(PROTOCOL_VERSION)
        self.connections.own.request("POST", WORKER_API + path, body.model_dump_json().encode(), headers)
        response = self.connections.own.getresponse()
        assert response.status == 200, response.read()
        return response.read()

    def run(self) -> None:
        with ThreadPoolExecutor(len(self.tokens)) as pool, ThreadPoolExecutor(len(self.tokens)) as hearts:
            hearts.submit(self.beat, hearts)
            broker = redis.from_url(self.lab.redis.url)
            while not self.stop.is_set():
                if popped := broker.brpop(list(self.tokens), 1):
                    (attempt,), *_ = json.loads(base64.b64decode(json.loads(popped[1])["body"]))
                    pool.submit(self.run_attempt, popped[0].decode(), attempt)

    def beat(self, hearts: ThreadPoolExecutor) -> None:
        began = time.monotonic()
        for number, worker in enumerate(cycle(self.tokens)):
            if self.stop.wait(began + 2 * number / len(self.tokens) - time.monotonic()):
                return
            hearts.submit(self.post, worker, "/heartbeat", Heartbeat())

    def run_attempt(self, worker: str, attempt: int) -> None:
        work = Grant.model_validate_json(self.post(worker, "/claims", Claim(attempt=attempt))).work
        log = f"attempt {attempt}\n".encode() * 20
        file = File(sha256=hashlib.sha256(log).hexdigest(), size=len(log))
        seen = Observation(exit_code=0, stage=Stage.EXIT, log=file)
        key = work.setup.digest()
        self.post(
            worker,
            "/results",
            Result(attempt=attempt, device="cpu", setup_key=key, observation=seen, contents=(log,)),
        )
        self.results += 1


def job_of(cells: int, command: str) -> str:
    variants = {f"v{number}": {"env": {"N": str(number)}} for number in range(cells)}
    return json.dumps({"openvino": "none", "command": command, "variants": variants})


def peak_megabytes(service: Service) -> int:
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) >> 10


def load(lab: Lab, postgres: Postgres, given) -> None:
    def database_seconds() -> float:
        server = psutil.Process(postgres.process.pid)
        return sum(sum(one.cpu_times()[:4]) for one in (server, *server.children()))

    crowd, cells = Crowd(lab, given.workers), given.cells or 100_000
    for first in range(0, cells, CELLS_IN_A_JOB):
        run = lab.submit(job_of(min(CELLS_IN_A_JOB, cells - first), f"true {first}"))
    while not lab.remote.ask(results.report, run).rows:
        time.sleep(1)
    threading.Thread(target=crowd.run, daemon=True).start()
    time.sleep(5)
    meters = time.monotonic, lambda: crowd.results, lab.server.cpu_seconds, database_seconds
    before = [meter() for meter in meters]
    time.sleep(given.seconds)
    seconds, count, own, database = (meter() - old for meter, old in zip(meters, before, strict=True))
    crowd.stop.set()
    print(f"{count / seconds:.0f} results a second, at most {peak_megabytes(lab.server)} MB")
    print(f"CPU ms for each: coordinator {1000 * own / count:.1f}, PostgreSQL {1000 * database / count:.1f}")
    time.sleep(3)


def idle(lab: Lab, _: Postgres, given) -> None:
    joined(lab.worker("one", "--device", "cpu", "--slots", "1", FARM_CACHE=lab.folder / "cache"))
    run = lab.submit(job_of(given.cells or 100, "date +%s.%N"))
    details = [lab.remote.ask(results.detail, run, row.cells[0].id) for row in lab.report(run).rows]
    moments = []
    for detail in details:
        lab.remote.fetch_file(detail.log.sha256, lab.folder / "log")
        moments.append((float((lab.folder / "log").read_text()), detail.attempts[0].observation.seconds))
    gaps = [
        1000 * (start - earlier - seconds) for (earlier, _), (start, seconds) in pairwise(sorted(moments))
    ]
    print(f"between two cells: median {statistics.median(gaps):.0f} ms, least {min(gaps):.0f} ms")


def stream(lab: Lab, _: Postgres, given) -> None:
    worker = joined(lab.worker("one", FARM_CACHE=lab.folder / "cache"))
    with (lab.folder / "model.bin").open("wb") as model:
        model.truncate(int(given.gigabytes * 2**30))
    job = lab.folder / "job.yaml"
    job.write_text("openvino: none\ncommand: wc -c model.bin\nfiles: [model.bin]\n")
    variables = environment(lab.variables | {"FARM_HOME": lab.folder / "user"})
    client = lab.add(Service([*FARM, "submit", job], lab.folder / "submit.log", env=variables)).start()
    began = time.monotonic()
    peak = os.wait4(client.process.pid, 0)[2].ru_maxrss >> 10
    print(f"{client.output()}{time.monotonic() - began:.0f} s; most MB: farm submit {peak}, ", end="")
    print(f"coordinator {peak_megabytes(lab.server)}, worker {peak_megabytes(worker)}")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (load, idle, stream)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    for option, default in {"--workers": 200, "--cells": None, "--seconds": 30, "--gigabytes": 2}.items():
        parser.add_argument(option, type=int, default=default)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Postgres(durable=True)) as postgres,
        Lab(Path(folder), FARM_DATABASE_URL=postgres.start().new_database()) as lab,
    ):
        measures[given.measure](lab, postgres, given)
