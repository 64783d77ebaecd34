"""What a worker and the coordinator say to each other, in one process or over HTTP."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from farm.records.base import Record
from farm.records.builds import Environment
from farm.records.files import File
from farm.records.matrix import Criteria
from farm.records.observation import Observation
from farm.records.setup import Setup

PROTOCOL_VERSION = 2


def poisons_heap(ordinal: int) -> bool:
    """Plain repeats are correlated, so the second attempt of every three fills new memory with junk."""
    return ordinal % 3 == 1


class Claim(Record):
    attempt: int
    again: bool = False
    """An earlier claim may have been granted, and only its reply lost."""


class Work(Record):
    """The reply to a claim."""

    attempt: int
    run: int
    ordinal: int
    """0 for a cell's first attempt. Later ones are always fresh processes."""
    device: str
    """`Device.id` on the worker that claimed it."""
    setup: Setup
    upcoming: tuple[Environment, ...] = ()
    """Environments worth building meanwhile."""
    siblings: int = 0
    """How many more first attempts of this run wait for the same environment: is a fork server worth it?"""
    others: tuple[str, ...] = ()
    """The digests of other environments that this run waits for. Some may share a fork server with it."""
    criteria: Criteria = Criteria()
    """The run's. The worker looks for faults of its own only when an attempt does not pass by them."""


Passes = Callable[[Work, Observation, str], bool]
"""Whether the coordinator will find nothing wrong in this observation and log."""


class Link(Protocol):
    """The coordinator as one worker sees it. Any call may raise LabError."""

    def claim(self, attempt: int) -> Work | None:
        """Start an attempt that was sent to this worker. None if it is taken, cancelled or unknown."""

    def fetch(self, attempt: int, sha256: str, to: Path) -> None:
        """Write one of the attempt's files, or a wheel that has no URL of its own, to this path."""

    def upload(self, attempt: int, path: Path) -> File:
        """Store a log or an artifact."""

    def finish(self, attempt: int, observation: Observation) -> None:
        """Hand in the observation. Doing so twice is harmless."""
