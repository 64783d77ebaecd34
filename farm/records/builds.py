"""Exact versions of things, and the sets of them that get installed together."""

import hashlib
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from pydantic import ValidationError

from farm.records.base import Record
from farm.records.files import Sha256

KEPT_FOLDER = "builds"
"""In the file store."""
KEPT_RECORD = "build.json"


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

    @property
    def address(self) -> str:
        """What to ask the coordinator for: its hash, or that of its URL if the index listed none."""
        return self.sha256 or hashlib.sha256(f"{self.url} {self.filename}".encode()).hexdigest()


class Build(Record):
    """One exact OpenVINO version, with its Linux wheels."""

    version: str
    channel: Channel = Channel.RELEASE
    wheels: tuple[Wheel, ...] = ()


class KeptBuild(Record):
    """A nightly of which the file store holds a wheel."""

    build: Build
    preview: bool = False
    """It came from the package index, not from the nightly index."""


def read_kept(folder: Path, since: float = 0) -> list[KeptBuild]:
    kept = []
    for path in sorted(folder.glob(f"*/{KEPT_RECORD}")):
        with suppress(OSError, ValidationError):
            if path.stat().st_mtime >= since:
                kept.append(KeptBuild.model_validate_json(path.read_bytes()))
    return kept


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
