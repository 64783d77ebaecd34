"""What a worker on another machine and its coordinator send each other over HTTP."""

from pydantic import ConfigDict

from farm.records.base import Record
from farm.records.hosts import Host
from farm.records.observation import Observation
from farm.records.protocol import Work
from farm.records.setup import Setup

PROTOCOL_HEADER = "Farm-Protocol"
SESSION_HEADER = "Farm-Session"
"""Tells one worker process from another that has the same token."""


class Heartbeat(Record):
    holding: frozenset[int] = frozenset()
    """The attempts that it runs, or has yet to hand in. Naming one renews its lease."""
    environments: frozenset[str] = frozenset()
    trouble: str | None = None
    """Why it can run nothing now."""
    gone: tuple[str, ...] = ()
    """Ids of its devices that have vanished."""


class Orders(Record):
    """The reply to a heartbeat."""

    stop: tuple[int, ...] = ()
    check: tuple[str, ...] = ()
    """Ids of quarantined devices that are due for another try of the controls."""


class Welcome(Record):
    name: str
    broker_url: str
    heartbeat_seconds: float


class Hello(Record):
    host: Host


class Grant(Record):
    work: Work | None


class Checked(Record):
    """One try of the controls, to see if a device is well."""

    setup: Setup
    observation: Observation
    log: str = ""


class Checkup(Record):
    device: str
    checks: tuple[Checked, ...] = ()


class AttemptResult(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    attempt: int
    device: str
    setup_key: str
    """A database restored from a backup gives out old ids again, for other work."""
    observation: Observation
    contents: tuple[bytes, ...] = ()
    """Of the observation's small files. Larger ones are sent beforehand."""
    checks: tuple[Checked, ...] = ()


class ResultReply(Record):
    check: Setup | None = None
    """Run this on the device and send the same again, with how it went. None closes the matter."""
