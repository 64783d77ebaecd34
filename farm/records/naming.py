"""What tells one job from another when their users gave them no name."""

from typing import Annotated

from pydantic import Field

from farm.records.base import Record

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class Unnamed(Record):
    """Marks a job whose name is only a default. The coordinator gives it its real name."""

    stem: Digest
    """Of the file's stem, or whatever else the default came from. Jobs of different stems are never one."""
    origin: Digest | None = None
    """Of the machine and the path that the job was read from. An upload has none."""


class Likeness(Record):
    """A repro, as digests. Comments and blank lines are left out, and so are versions and devices."""

    whole: str
    parts: frozenset[str]
    """One for each repro with its arguments, and one for each file that is not a script."""
    scripts: dict[str, frozenset[str]]
    """By name, a sample of each script's lines."""


class Renamed(Record):
    job: str
    runs: int
