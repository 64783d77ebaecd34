"""What the parts of the harness share in one process."""

from __future__ import annotations

from .journal import Journal
from .memory import Sampler
from .request import Request


class Observer:
    def __init__(self, request: Request, journal: Journal) -> None:
        self.request = request
        self.journal = journal
        self.sampler = Sampler(journal)
        self.compile_seconds = 0.0
