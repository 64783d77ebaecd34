"""Wheels for packages that publish none, such as one that older NNCF releases need.

Building one runs the package's code, so it happens in the sandbox, with no network.
"""

import re
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidSdistFilename, parse_sdist_filename, parse_wheel_filename

from farm.packages.cache_layout import CacheLayout
from farm.packages.errors import Unavailable
from farm.packages.indexes import locations, read_files
from farm.packages.sources import Sources
from farm.packages.waiting import Waiter
from farm.packages.wheels import obtain
from farm.records.builds import Wheel
from farm.records.errors import LabError
from farm.records.settings import Settings
from farm_worker.environments.uv import Installer
from farm_worker.linux import confine

MOST_SOURCE_BUILDS = 8
BUILD_SECONDS = 1200
_LARGEST_PYPROJECT = 2**20


@dataclass(frozen=True)
class SourceBuilder:
    settings: Settings
    sources: Sources
    waiter: Waiter
    create: Callable[[Path], tuple[str, Iterable[Path]]]
    """Makes an empty environment. Returns its version, and what must be readable for its Python to run."""

    def build(self, wanted: Requirement, into: Path) -> None:
        source = self.waiter.call(lambda: self._newest(wanted.name, wanted.specifier))
        with tempfile.TemporaryDirectory(dir=into.parent, ignore_cleanup_errors=True) as folder:
            tools, work = Path(folder, "tools"), Path(folder, "work")
            work.mkdir()
            archive = work / source.filename
            self.waiter.call(lambda: obtain(source, archive, self.sources, None, self.waiter))
            _, reads = self.create(tools)
            installer = Installer(tools, self.sources, CacheLayout(self.settings.cache), self.waiter)
            installer.install(["pip", *_build_requirements(archive)], [])
            sandbox = confine(self.settings, reads, work)
            offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--isolated"]
            pip = [f"{tools}/bin/python", "-m", "pip", "wheel", *offline, f"--wheel-dir={work}", str(archive)]
            variables = {"PATH": f"{tools}/bin:/usr/bin:/bin", "HOME": str(work), "TMPDIR": str(work)}
            done = self.waiter.run(["timeout", "-sKILL", str(BUILD_SECONDS), *sandbox, *pip], variables)
            made = [path for path in work.glob("*.whl") if _is_wheel_of(path, wanted.name)]
            if done.returncode or not made:
                said = " ".join(done.stderr.split())[-600:]
                if said.startswith(("bwrap:", "Landlock:")):
                    raise LabError(
                        f"The sandbox for {source.filename} did not start: {said}. See `farm doctor`."
                    )
                raise Unavailable(f"{source.filename} has no wheel, and building one failed: {said}")
            made[0].replace(into / made[0].name)

    def _newest(self, package: str, versions: SpecifierSet) -> Wheel:
        found = {}
        for location in reversed(locations(self.sources)):
            for file, yanked in read_files(location, package, self.sources):
                with suppress(InvalidSdistFilename):
                    name, version = parse_sdist_filename(file.filename)
                    if name == package and not yanked:
                        found[version] = file
        newest = max(versions.filter(found), default=None)
        if newest is None:
            raise Unavailable(
                f"{package}{versions} has neither a wheel for this machine nor source to build."
            )
        return found[newest]


def _build_requirements(archive: Path) -> list[str]:
    """Names and versions only: a URL could lead the installer anywhere."""
    try:
        declared = tomllib.loads(_pyproject(archive).decode()).get("build-system", {})
        requirements = [Requirement(text) for text in declared.get("requires", ["setuptools", "wheel"])]
    except (ValueError, TypeError, AttributeError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise Unavailable(f"{archive.name} cannot be built: {error}") from None
    if any(one.url or re.search(r"\.(whl|zip|tar|gz|tgz)$", one.name) for one in requirements):
        raise Unavailable(f"{archive.name} cannot be built: it asks for a build tool by URL or file name.")
    return [str(one) for one in requirements]


def _pyproject(archive: Path) -> bytes:
    at_the_top = re.compile(r"[^/]+/pyproject\.toml").fullmatch
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            name = next(filter(at_the_top, zipped.namelist()), None)
            return zipped.open(name).read(_LARGEST_PYPROJECT) if name else b""
    with tarfile.open(archive) as tarred:
        member = next((one for one in tarred if one.isfile() and at_the_top(one.name)), None)
        stream = member and tarred.extractfile(member)
        return stream.read(_LARGEST_PYPROJECT) if stream else b""


def _is_wheel_of(path: Path, package: str) -> bool:
    """The build wrote this folder, and must not pass off a link, or a wheel of another package."""
    with suppress(ValueError):
        return not path.is_symlink() and path.is_file() and parse_wheel_filename(path.name)[0] == package
    return False
