"""The wheels that an index, a page of links or a folder offers of one package."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, parse_wheel_filename

from farm.packages.errors import redact
from farm.packages.sources import Sources
from farm.records.base import Record
from farm.records.builds import WINDOWS_TAG, Wheel
from farm.records.errors import LabError
from farm.records.hosts import Platform

_TAGS = {Platform.LINUX: ("any", "linux", "manylinux"), Platform.WINDOWS: ("any", WINDOWS_TAG)}
"""How the platform tags of its wheels begin."""


class Location(Record):
    url: str | None
    """A URL or a path; None for the public index."""
    flat: bool = False
    """One page that links to every wheel, as for find-links."""

    @property
    def folder(self) -> Path | None:
        return None if self.url is None else local_path(self.url)

    def __str__(self) -> str:
        return "the package index" if self.url is None else redact(self.url)


class ListedBuild(Record):
    version: str
    build: tuple[int, str] = (-1, "")
    wheel: Wheel
    yanked: bool = False


def local_path(url: str) -> Path | None:
    if url.startswith("file:"):
        return Path(unquote(urlsplit(url).path))
    return None if "://" in url else Path(os.path.expanduser(url)).absolute()


def is_on_the_web(url: str) -> bool:
    return re.match("https?://", url, re.IGNORECASE) is not None


def locations(sources: Sources) -> list[Location]:
    """In order of precedence."""
    indexes = [] if sources.no_index else [*sources.extra_indexes, sources.index]
    return [Location(url=url, flat=True) for url in sources.find_links] + [Location(url=u) for u in indexes]


def read_listed(
    location: Location, package: str, sources: Sources, platform: Platform = Platform.LINUX
) -> list[ListedBuild]:
    """Raises LabError when the location is down. Wheels that lie in a folder have no hash yet."""
    found = read_files(location, package, sources)
    offers = (_listed_build(wheel, package, platform, yanked=yanked) for wheel, yanked in found)
    return [offer for offer in offers if offer]


def read_files(location: Location, package: str, sources: Sources) -> list[tuple[Wheel, bool]]:
    """Source archives and other packages' files too, each with whether it is yanked."""
    folder = location.folder
    try:
        if folder is None:
            from farm.packages.index_client import read_server

            # With a `file:` link, a server could make us copy a file from this machine's disk.
            listed = read_server(location.url, package, sources, flat=location.flat)
            return [file for file in listed if is_on_the_web(file[0].url or "")]
        if (page := folder if folder.is_file() else folder / package / "index.html").is_file():
            from farm.packages.index_client import read_links

            return read_links(page.read_bytes(), page.as_uri(), package)
        paths = sorted([*folder.glob("*.*"), *folder.glob(f"{package}/*.*")])
        return [(Wheel(filename=path.name, url=path.as_uri()), False) for path in paths]
    except (OSError, ValueError) as error:
        raise LabError(f"Cannot read {location}: {redact(str(error))[:200]}.") from None


def _listed_build(wheel: Wheel, package: str, platform: Platform, *, yanked: bool) -> ListedBuild | None:
    """None for anything but a wheel of this package for this platform."""
    try:
        name, version, build, tags = parse_wheel_filename(wheel.filename)
    except ValueError:
        return None
    if name != canonicalize_name(package) or not any(
        tag.platform.startswith(_TAGS[platform]) for tag in tags
    ):
        return None
    return ListedBuild(version=str(version), build=build or (-1, ""), wheel=wheel, yanked=yanked)
