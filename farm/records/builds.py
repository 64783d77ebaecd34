"""Exact versions of things, and the sets of them that get installed together."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from farm.records.base import Record
from farm.records.files import Sha256
from farm.records.hosts import Platform

if TYPE_CHECKING:
    from packaging.tags import Tag
    from packaging.version import Version

ARCHIVE_FOLDER = "builds"
"""In the file store."""
ARCHIVE_RECORD = "build.json"
WINDOWS_TAG = "win_amd64"


class Channel(StrEnum):
    """How a build was published. `Build.line` and `Build.source` follow from it."""

    RELEASE = "release"
    NIGHTLY = "nightly"
    WHEEL = "wheel"
    """A wheel that came with the job."""


class Line(StrEnum):
    """Builds on one line follow each other in OpenVINO's history, so a bisect can search along it."""

    RELEASES = "releases"
    MASTER = "master"


class Source(StrEnum):
    INDEX = "index"
    FILE = "file"
    """One of the job's files. No other job can use the build."""


@dataclass(frozen=True, order=True, slots=True)
class Position:
    """A build's place in the order from old to new. Only this class knows that it is a PEP 440 version."""

    _version: "Version"

    @staticmethod
    @cache
    def of(label: str) -> "Position":
        from packaging.version import Version  # Slow to import, and a worker seldom needs it.

        return Position(Version(label))

    @property
    def release(self) -> tuple[int, ...]:
        """The numbers of the release that it is, or leads to: `(2025, 4, 0)`."""
        return self._version.release

    @property
    def series(self) -> tuple[int, int]:
        return self._version.major, self._version.minor

    @property
    def is_release(self) -> bool:
        return not self._version.is_prerelease

    @property
    def is_development(self) -> bool:
        """False for a release candidate too."""
        return self._version.is_devrelease

    @property
    def is_candidate(self) -> bool:
        return not (self.is_release or self.is_development)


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
    """One exact OpenVINO version, with its wheels. Compare builds by `position`, not by `version`."""

    version: str
    channel: Channel = Channel.RELEASE
    wheels: tuple[Wheel, ...] = ()
    """Those for Linux, and then those for Windows if the job may need them."""

    @property
    def id(self) -> str:
        """Tells builds apart. A team's own builds often have the version of another build."""
        if self.source is Source.FILE and self.wheels:
            return f"{self.version}+{(self.wheels[0].sha256 or '')[:8]}"
        return self.version

    @property
    def label(self) -> str:
        """Its name in a report, unless another build there has the same."""
        return self.version

    @property
    def line(self) -> Line | None:
        """None for a job's own build: nothing says what it was built from."""
        return {Channel.RELEASE: Line.RELEASES, Channel.NIGHTLY: Line.MASTER}.get(self.channel)

    @property
    def position(self) -> Position:
        return Position.of(self.version)

    @property
    def source(self) -> Source:
        return Source.FILE if self.channel is Channel.WHEEL else Source.INDEX

    def wheels_for(self, python: str, machine: str = "x86_64") -> tuple[Wheel, ...]:
        """Those that this Python can install. There are several only if they need different C libraries."""
        return tuple(wheel for wheel in self.wheels if _fits(wheel.filename, python, machine))


def oldest_first(builds: Iterable[Build]) -> list[Build]:
    """A job's own build comes after the published one of its version, which it is taken to be based on."""
    return sorted(builds, key=lambda build: (build.position, build.source is Source.FILE))


def merged(*lists: Iterable[Build]) -> list[Build]:
    """Oldest first. Of two builds at one position, that of the later list is taken."""
    return oldest_first({build.position: build for builds in lists for build in builds}.values())


def python_tags(python: str, platforms: list[str] | None = None) -> list["Tag"]:
    """The wheel tags that a CPython such as `3.11` accepts, best first. By default on this machine."""
    from packaging.tags import compatible_tags, cpython_tags

    version, abi = tuple(map(int, python.split("."))), f"cp{python.replace('.', '')}"
    return [*cpython_tags(version, [abi], platforms), *compatible_tags(version, abi, platforms)]


@cache
def _fits(filename: str, python: str, machine: str) -> bool:
    from packaging.utils import parse_wheel_filename

    try:
        tags = parse_wheel_filename(filename)[3]
    except ValueError:
        return False
    platforms = frozenset(tag.platform for tag in tags if tag.platform.endswith(machine))
    return not tags.isdisjoint(_accepted(python, platforms or frozenset([machine])))


@cache
def _accepted(python: str, platforms: frozenset[str]) -> frozenset["Tag"]:
    return frozenset(python_tags(python, list(platforms)))


class ArchivedBuild(Record):
    """A nightly of which the file store holds a wheel."""

    build: Build
    preview: bool = False
    """It came from the package index, not from the nightly index."""


def read_archive(folder: Path, since: float = 0) -> list[ArchivedBuild]:
    archived = []
    for path in sorted(folder.glob(f"*/{ARCHIVE_RECORD}")):
        with suppress(OSError, ValidationError):
            if path.stat().st_mtime >= since:
                archived.append(ArchivedBuild.model_validate_json(path.read_bytes()))
    return archived


def check_requirement(text: str) -> str:
    """A name, extras, versions and a marker. Nothing of it may read to an installer as an option or a URL."""
    from packaging.requirements import Requirement

    if not re.fullmatch(r"""[a-z0-9][a-z0-9-]*(?![\w.])[\w.,*+!<>=~ ()"';\[\]-]{0,1000}""", text, re.ASCII):
        raise ValueError("a requirement is a package with its versions, such as numpy<2")
    Requirement(text)
    return text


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
    platform: Platform = Platform.LINUX
    requirements: tuple[str, ...] = ()
    """As in a requirements file, with extras and markers. `packages` overrides their versions."""

    def wheels_for(self, python: str, machine: str = "x86_64") -> tuple[Wheel, ...]:
        """The OpenVINO wheels that this Python can install on the environment's platform."""
        machine = WINDOWS_TAG if self.platform is Platform.WINDOWS else machine
        return self.openvino.wheels_for(python, machine) if self.openvino else ()

    def narrowed(self, own_python: str | None, machine: str) -> "Environment":
        """Without the OpenVINO wheels that such a host will not install.

        If none is left, the worker will look for another Python, so they all stay.
        """
        build = self.openvino
        if build and own_python and (used := self.wheels_for(self.python or own_python, machine)):
            return self.replace(openvino=build.replace(wheels=used))
        return self
