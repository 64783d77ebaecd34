"""Simulated workers. They speak the real protocol, over HTTP and Redis, and finish each cell at once.

They share the cores with the coordinator under test, so all of them are one thread with bare sockets.
"""

import asyncio
import base64
import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from urllib.parse import urlsplit

from farm.client.broker import queue_of
from farm.records.access import WORKER_API
from farm.records.base import Record, digest_of
from farm.records.files import File
from farm.records.hosts import Host
from farm.records.messages import (
    PROTOCOL_HEADER,
    SESSION_HEADER,
    AttemptResult,
    Grant,
    Heartbeat,
    Hello,
    Welcome,
)
from farm.records.observation import Observation
from farm.records.protocol import PROTOCOL_VERSION, Claim, Work
from farm.records.setup import Setup
from tests.support.jobs import CPU
from tests.support.lab import Lab
from tests.support.records import raising, seen

HOST = Host(name="", kernel="6.8", isa="avx2", python="3.11", devices=(CPU,))
BUG = "BUG"
"""A cell fails if this variable of its job names its version of OpenVINO."""
_ENVIRONMENTS = frozenset(digest_of(str(number)) for number in range(30))

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class SimulatedWorker:
    def __init__(self, url: str, name: str, token: str) -> None:
        self.results = 0
        self._queue = queue_of(name)
        self._url = urlsplit(url)
        self._headers = (
            f"Host: {self._url.netloc}\r\nAuthorization: Bearer {token}\r\n"
            f"{SESSION_HEADER}: 1\r\n{PROTOCOL_HEADER}: {PROTOCOL_VERSION}\r\n"
        )
        self._idle: list[Connection] = []
        self._holding: set[int] = set()

    async def hello(self) -> Welcome:
        return Welcome.model_validate_json(await self._post("/hello", Hello(host=HOST)))

    async def beat(self, delay: float, every: float, stop: asyncio.Event) -> None:
        await asyncio.sleep(delay)
        while not stop.is_set():
            beat = Heartbeat(holding=frozenset(self._holding), environments=_ENVIRONMENTS)
            await self._post("/heartbeat", beat)
            await asyncio.sleep(every)

    async def run(self, attempt: int) -> None:
        self._holding.add(attempt)
        if work := Grant.model_validate_json(await self._post("/claims", Claim(attempt=attempt))).work:
            await self._post("/results", _result(work))
            self.results += 1
        self._holding.discard(attempt)

    async def listen(self, broker: str, group: asyncio.TaskGroup) -> None:
        """Waits on its own queue, over a connection of its own, as a real worker does."""
        url = urlsplit(broker)
        reader, writer = await asyncio.open_connection(url.hostname, url.port)
        with closing(writer):
            writer.write(f"AUTH {url.password}\r\n".encode())
            await reader.readline()
            while True:
                writer.write(f"BRPOP {self._queue} 0\r\n".encode())
                *_, message = [await reader.readline() for _ in range(5)]  # The queue's name comes first.
                (attempt,), *_ = json.loads(base64.b64decode(json.loads(message)["body"]))
                group.create_task(self.run(attempt))

    def hang_up(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    async def _post(self, path: str, message: Record) -> bytes:
        body = message.model_dump_json().encode()
        head = f"POST {WORKER_API}{path} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}\r\n\r\n"
        if not self._idle:
            self._idle.append(await asyncio.open_connection(self._url.hostname, self._url.port))
        reader, writer = connection = self._idle.pop(0)  # In turns, or the server would close a spare one.
        writer.write(head.encode() + body)
        headers = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
        self._idle.append(connection)
        assert headers.startswith(b"HTTP/1.1 200"), answer
        return answer


class Crowd:
    def __init__(self, lab: Lab, size: int) -> None:
        self._broker = lab.redis.url
        names = [f"worker-{number}" for number in range(size)]
        self._workers = [SimulatedWorker(lab.server.url, name, lab.token(name)) for name in names]
        self._heartbeat_seconds = 0.0

    @property
    def results(self) -> int:
        """Those that the coordinator has acknowledged."""
        return sum(worker.results for worker in self._workers)

    async def join(self) -> None:
        """Jobs can then name their device, but they get no work until their first heartbeat."""
        for worker in self._workers:
            self._heartbeat_seconds = (await worker.hello()).heartbeat_seconds
            worker.hang_up()

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """At the end, each worker hands in what it has begun."""
        every, stop = self._heartbeat_seconds, asyncio.Event()
        async with asyncio.TaskGroup() as group:
            listening = [group.create_task(one.listen(self._broker, group)) for one in self._workers]
            for place, worker in enumerate(self._workers):
                group.create_task(worker.beat(every * place / len(self._workers), every, stop))
            try:
                yield
            finally:
                stop.set()
                for one in listening:
                    one.cancel()
        for worker in self._workers:
            worker.hang_up()


def outcome(attempt: int, setup: Setup) -> tuple[Observation, bytes]:
    """With the log."""
    log = f"This is attempt {attempt}, and no other has this log.\n".encode() * 20
    file = File(sha256=hashlib.sha256(log).hexdigest(), size=len(log))
    fails = setup.environment.openvino and setup.environment.openvino.version == setup.env.get(BUG)
    return raising("Cannot build a kernel for MatMul", log=file) if fails else seen(log=file), log


def _result(work: Work) -> AttemptResult:
    observation, log = outcome(work.attempt, work.setup)
    return AttemptResult(
        attempt=work.attempt,
        device=work.device,
        setup_key=work.setup.digest(),
        observation=observation,
        contents=(log,),
    )
