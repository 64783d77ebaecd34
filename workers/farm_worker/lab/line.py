"""The worker protocol's requests, and when they are worth making again."""

import logging
import math
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import TypeVar

from farm.client.http import Client
from farm.records.access import WORKER_API
from farm.records.base import Record
from farm.records.errors import LabError
from farm.records.hosts import Host
from farm.records.messages import (
    PROTOCOL_HEADER,
    SESSION_HEADER,
    AttemptResult,
    Checkup,
    Grant,
    Heartbeat,
    Hello,
    Orders,
    ResultReply,
    Welcome,
)
from farm.records.protocol import PROTOCOL_VERSION, Claim, Work
from farm.records.settings import Settings

logger = logging.getLogger("farm")

T = TypeVar("T")
A = TypeVar("A", bound=Record)

_PATIENT_SECONDS = 120
"""Long enough for a coordinator to restart. Results wait for ever."""
_LONGEST_PAUSE = 2.0


class Line:
    def __init__(self, settings: Settings) -> None:
        headers = {PROTOCOL_HEADER: str(PROTOCOL_VERSION), SESSION_HEADER: secrets.token_hex(8)}
        self._client = Client(settings, timeout=60, headers=headers)
        self._brisk = Client(settings, timeout=5, headers=headers)
        self.closed = Event()

    def hello(self, host: Host) -> Welcome:
        return self._insist(lambda: self._post("/hello", Hello(host=host), Welcome), math.inf, loudly=True)

    def heartbeat(self, beat: Heartbeat) -> Orders:
        answer = self._brisk.call("POST", f"{WORKER_API}/heartbeat", beat.model_dump_json())
        return Orders.model_validate_json(answer)

    def goodbye(self, beat: Heartbeat) -> None:
        self._brisk.call("POST", f"{WORKER_API}/goodbye", beat.model_dump_json())

    def claim(self, attempt: int) -> Work | None:
        try:
            return self._post("/claims", Claim(attempt=attempt), Grant).work
        except LabError:
            return self._insist(lambda: self._post("/claims", Claim(attempt=attempt, again=True), Grant).work)

    def download(self, attempt: int, sha256: str, to: Path) -> None:
        self._insist(lambda: self._client.download(f"{WORKER_API}/attempts/{attempt}/files/{sha256}", to))

    def upload(self, attempt: int, sha256: str, path: Path) -> None:
        url = f"{WORKER_API}/attempts/{attempt}/files/{sha256}"
        self._insist(lambda: self._client.upload(url, path), math.inf)

    def hand_in(self, result: AttemptResult) -> ResultReply:
        return self._insist(lambda: self._post("/results", result, ResultReply), math.inf)

    def checkup(self, checkup: Checkup) -> ResultReply:
        return self._insist(lambda: self._post("/checkups", checkup, ResultReply))

    def _post(self, path: str, body: Record, answer: type[A]) -> A:
        text = body.model_dump_json()
        return answer.model_validate_json(self._client.call("POST", WORKER_API + path, text))

    def _insist(self, call: Callable[[], T], seconds: float = _PATIENT_SECONDS, *, loudly: bool = False) -> T:
        deadline, pause = time.monotonic() + seconds, 0.05
        while True:
            try:
                return call()
            except LabError as error:
                if loudly:
                    logger.warning("%s Trying again until it answers.", error)
                    loudly = False
                if time.monotonic() > deadline or self.closed.wait(pause):
                    raise
            pause = min(pause * 2, _LONGEST_PAUSE)
