"""Exact versions of things, and the sets of them that get installed together."""

from enum import StrEnum

from farm.records.base import Record
from farm.records.files import Sha256


class Channel(StrEnum):
    RELEASE = "release"
    NIGHTLY = "nightly"
    WHEEL = "wheel"
    """A wheel that came with the job."""


class Wheel(Record):
    filename: str
    url: str | None = None
    """None when the wheel came with the job: the coordinator holds it under its hash."""
    sha256: Sha256 | None = None


class Build(Record):
    """One exact OpenVINO version, with its Linux wheels."""

    version: str
    channel: Channel = Channel.RELEASE
    wheels: tuple[Wheel, ...] = ()


class Environment(Record):
    openvino: Build | None = None
    packages: dict[str, str] = {}
    """Canonical name to PEP 440 specifier: `==2.11.0`, `<2`, or empty for any."""
    python: str | None = None
    """`3.10`; None leaves the choice to the worker."""
    indexes: tuple[str, ...] = ()
    """More index URLs, or folders of wheels among the job's files."""
    wheels: tuple[Wheel, ...] = ()
    """The wheels in those folders, so that an environment is named by their content."""
