"""How a lab's worker talks to its coordinator: the protocol's requests, and the `Link` built on them."""

import logging
import math
import secrets
from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import TypeVar

from farm.client.http import Client, retrying
from farm.records import messages
from farm.records.access import WORKER_API
from farm.records.base import Record
from farm.records.errors import LabError
from farm.records.files import File
from farm.records.hosts import Host
from farm.records.observation import Observation
from farm.records.protocol import PROTOCOL_VERSION, Claim, Work
from farm.records.settings import Settings
from farm_worker.lab.spool import Spool

logger = logging.getLogger("farm")

A = TypeVar("A", bound=Record)

_PATIENT_SECONDS = 120
"""Long enough for a coordinator to restart. Results wait for ever."""


class CoordinatorClient:
    def __init__(self, settings: Settings) -> None:
        headers = {
            messages.PROTOCOL_HEADER: str(PROTOCOL_VERSION),
            messages.SESSION_HEADER: secrets.token_hex(8),
        }
        self._client = Client(settings, timeout=60, headers=headers)
        self._quick = Client(settings, timeout=5, headers=headers)
        self.closed = Event()
        self._for_a_while = retrying(_PATIENT_SECONDS, self.closed)
        self._for_ever = retrying(math.inf, self.closed)

    def hello(self, host: Host) -> messages.Welcome:
        try:
            return self._post("/hello", messages.Hello(host=host), messages.Welcome)
        except LabError as error:
            logger.warning("%s Trying again until it answers.", error)
        return self._for_ever(lambda: self._post("/hello", messages.Hello(host=host), messages.Welcome))

    def heartbeat(self, beat: messages.Heartbeat) -> messages.Orders:
        return self._post("/heartbeat", beat, messages.Orders, quick=True)

    def goodbye(self, beat: messages.Heartbeat) -> None:
        self._post("/goodbye", beat, messages.Orders, quick=True)

    def claim(self, attempt: int) -> Work | None:
        try:
            return self._post("/claims", Claim(attempt=attempt), messages.Grant).work
        except LabError:
            again = Claim(attempt=attempt, again=True)
            return self._for_a_while(lambda: self._post("/claims", again, messages.Grant)).work

    def download(self, attempt: int, sha256: str, to: Path) -> None:
        self._for_a_while(self._client.download, f"{WORKER_API}/attempts/{attempt}/files/{sha256}", to)

    def upload(self, attempt: int, sha256: str, path: Path) -> None:
        self._for_ever(self._client.upload, f"{WORKER_API}/attempts/{attempt}/files/{sha256}", path)

    def hand_in(self, result: messages.AttemptResult) -> messages.ResultReply:
        return self._for_ever(lambda: self._post("/results", result, messages.ResultReply))

    def checkup(self, device: str, checks: tuple[messages.Checked, ...]) -> messages.ResultReply:
        checkup = messages.Checkup(device=device, checks=checks)
        return self._for_a_while(lambda: self._post("/checkups", checkup, messages.ResultReply))

    def _post(self, path: str, body: Record, answer: type[A], *, quick: bool = False) -> A:
        client = self._quick if quick else self._client
        reply = client.call("POST", WORKER_API + path, body.model_dump_json().encode())
        return answer.model_validate_json(reply)


class HttpLink:
    """The `Link` of a lab's worker. Results go through the spool."""

    def __init__(
        self, client: CoordinatorClient, spool: Spool, deliver: Callable[[messages.AttemptResult], None]
    ) -> None:
        self._client, self._spool, self._deliver = client, spool, deliver
        self._claimed: dict[int, Work] = {}

    def claim(self, attempt: int) -> Work | None:
        if work := self._client.claim(attempt):
            self._claimed[attempt] = work
        return work

    def fetch(self, attempt: int, sha256: str, to: Path) -> None:
        self._client.download(attempt, sha256, to)

    def upload(self, attempt: int, path: Path) -> File:
        return self._spool.add_file(attempt, path)

    def finish(self, attempt: int, observation: Observation) -> None:
        work = self._claimed.pop(attempt)
        key = work.setup.digest()
        result = messages.AttemptResult(
            attempt=attempt, device=work.device, setup_key=key, observation=observation
        )
        self._deliver(self._spool.seal(result))

    def forget(self, attempt: int) -> None:
        if self._claimed.pop(attempt, None):
            self._spool.drop(attempt)
