"""Builds one environment, running no code of its packages outside the sandbox."""

import csv
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from farm.packages.cache_layout import OWN_PYTHON, CacheLayout, Fetch, Installed, Manifest, Part, write_whole
from farm.packages.errors import LacksWheels, Unavailable
from farm.packages.indexes import locations, read_listed
from farm.packages.sources import Sources, read_sources
from farm.packages.waiting import Waiter
from farm.packages.wheels import cached_wheel, read_dependencies, with_nightly_login
from farm.records.builds import Environment, Source, Wheel
from farm.records.errors import LabError
from farm.records.private import private_folder
from farm.records.settings import Settings
from farm_worker.environments import choices
from farm_worker.environments.pythons import find_executables, own_executable
from farm_worker.environments.source_builds import MOST_SOURCE_BUILDS, SourceBuilder
from farm_worker.environments.uv import Installer

CUDA_FREE_TRIES = 8

_CREATE = """
import sys, venv
venv.create(sys.argv[1], symlinks=True)
print("%d.%d.%d" % sys.version_info[:3], sys.base_prefix, sep="\\n")
"""


def build(environment: Environment, settings: Settings, fetch: Fetch, waiter: Waiter) -> Manifest:
    """The caller holds the locks. It is built in place, since scripts name their interpreter by its path."""
    layout = CacheLayout(settings.cache)
    key = layout.key(environment)
    root = layout.environments / key
    for folder in (layout.environments, layout.bytecode, layout.uv):
        private_folder(folder)
    layout.manifest_path(key).unlink(missing_ok=True)
    if root.exists():
        shutil.rmtree(root)
    try:
        python, base = _pick_python(environment, settings, waiter)
        version, reads = _create(base, root, waiter)
        wheels = _install(environment, python, base, root, settings, fetch, waiter)
        site_packages = root / f"lib/python{python}/site-packages"
        _run_base(base, [Path(__file__).with_name("bytecode.py"), site_packages, layout.bytecode], waiter)
        found = [_describe(folder, python) for folder in sorted(site_packages.glob("*.dist-info/"))]
        installed = Installed(
            key=key,
            root=root,
            python=root / "bin/python",
            python_version=version,
            packages={part.name: version for part, version in found},
            reads=reads,
        )
        manifest = Manifest(
            installed=installed,
            parts=tuple(part for part, _ in found),
            wheels=tuple(path.parent.name for path in wheels),
        )
        write_whole(layout.manifest_path(key), manifest.model_dump_json().encode())
    except (Unavailable, OSError):
        # After any other failure a later build or trim clears up, so that stopping takes no time.
        shutil.rmtree(root, ignore_errors=True)
        raise
    return manifest


def _pick_python(environment: Environment, settings: Settings, waiter: Waiter) -> tuple[str, Path]:
    with suppress(Unavailable):
        return choices.choose_python(environment, OWN_PYTHON, [OWN_PYTHON]), own_executable()
    executables = find_executables(settings, waiter)
    python = choices.choose_python(environment, OWN_PYTHON, list(executables))
    return python, executables[python]


def _create(base: Path, root: Path, waiter: Waiter) -> tuple[str, tuple[Path, ...]]:
    """An empty environment. Gives its Python's version, and what must be readable for that to run."""
    version, prefix = _run_base(base, ["-c", _CREATE, root], waiter).splitlines()
    return version, tuple(dict.fromkeys([root, Path(prefix), base.parent.parent]))


def _run_base(base: Path, arguments: Sequence[str | Path], waiter: Waiter) -> str:
    done = waiter.run([base, "-I", "-S", *arguments])
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        raise LabError(f"{base} could not set up an environment: {cause}")
    return done.stdout


def _install(
    environment: Environment,
    python: str,
    base: Path,
    root: Path,
    settings: Settings,
    fetch: Fetch,
    waiter: Waiter,
) -> list[Path]:
    """Returns the cached wheels that uv was offered."""
    layout = CacheLayout(settings.cache)
    requirements = choices.read_requirements(environment.packages)
    wanted = [str(requirement) for requirement in requirements]
    sources = read_sources().with_indexes(environment.indexes)
    with_login = with_nightly_login(sources, settings)
    cache = partial(cached_wheel, layout=layout, sources=with_login, fetch=fetch, waiter=waiter)

    brought = [wheel for wheel in environment.wheels if choices.best_wheel([wheel], python)]
    cached = [cache(wheel) for wheel in brought]
    built = root / "built"
    built.mkdir()
    links = (*(path.parent.as_uri() for path in cached), built.as_uri(), *sources.find_links)
    sources = sources.model_copy(update={"find_links": links})
    openvino = environment.openvino
    wheel = choices.best_wheel(openvino.wheels, python) if openvino else None
    if openvino and wheel:
        if (url := choices.lasting_url(openvino, wheel)) is None:
            cached.append(path := cache(wheel))
            url = path.as_uri()
            if openvino.source is Source.FILE and any("@" in one for one in read_dependencies(path)):
                raise Unavailable(
                    f"{wheel.filename} depends on a URL. Name that package under `packages` instead."
                )
        wanted.append(f"{wheel.filename.partition('-')[0]} @ {url}")

    installer = Installer(root, sources, layout, waiter)
    constraints = choices.numpy_constraints(openvino, requirements)
    try:
        if requirements:
            builder = SourceBuilder(settings, sources, waiter, lambda tools: _create(base, tools, waiter)[1])
            resolution = _resolve(installer, wanted, constraints, builder, built)
            constraints = _avoid_cuda(
                installer, wanted, constraints, resolution, requirements, python, sources, waiter
            )
        if wanted:
            installer.install(wanted, constraints)
    except Unavailable as error:
        if wheel and wheel.filename in error.cause and "No solution found" not in error.cause:
            cache(wheel)  # uv takes a proxy's login page for a corrupt wheel. Our own client raises LabError.
        raise
    return cached


def _resolve(
    installer: Installer, wanted: list[str], constraints: list[str], builder: SourceBuilder, built: Path
) -> str:
    """Builds wheels for packages that have none, one at a time, until there is a solution."""
    tried: list[str] = []
    failures: list[Unavailable] = []
    while True:
        try:
            return installer.resolve(wanted, constraints)
        except LacksWheels as error:
            lacking = next((one for one in error.requirements if one not in tried), None)
            if lacking is None or len(tried) == MOST_SOURCE_BUILDS:
                raise next(iter(failures), error) from None
        tried.append(lacking)
        try:
            builder.build(choices.read_requirements({lacking: ""})[0], built)
        except Unavailable as error:
            failures.append(error)  # Another version of what needs this package may do without it.


def _avoid_cuda(
    installer: Installer,
    wanted: list[str],
    constraints: list[str],
    resolution: str,
    requirements: list[Requirement],
    python: str,
    sources: Sources,
    waiter: Waiter,
) -> list[str]:
    """The constraints, and for each package that would bring in CUDA its newest build that does not."""

    def offered(package: str) -> list[Wheel]:
        wheels = []
        for location in locations(sources):
            # The public index takes no local versions, and so has no `+cpu`.
            if location.url is not None:
                wheels += [
                    offer.wheel for offer in read_listed(location, package, sources) if not offer.yanked
                ]
        return wheels

    for package in choices.cuda_users(resolution, requirements):
        wheels = waiter.call(partial(offered, package))
        for version in choices.builds_without_cuda(package, wheels, python, requirements)[:CUDA_FREE_TRIES]:
            pinned = [*constraints, f"{package}=={version}"]
            with suppress(Unavailable):
                installer.resolve(wanted, pinned)
                constraints = pinned
                break
    return constraints


def _describe(dist_info: Path, python: str) -> tuple[Part, str]:
    """The part that a distribution takes on disk, and its version."""
    name, _, version = dist_info.name.removesuffix(".dist-info").partition("-")
    site_packages, size, inode = str(dist_info.parent), 0, 0
    with suppress(FileNotFoundError), (dist_info / "RECORD").open(errors="replace", newline="") as record:
        inode = (dist_info / "METADATA").stat().st_ino
        for row in filter(None, csv.reader(record)):
            # Strings, as making a Path takes longer than a stat.
            folder, base = os.path.split(os.path.join(site_packages, row[0]))
            compiled = f"__pycache__/{base[:-3]}.cpython-{python.replace('.', '')}.pyc"
            for file in (base, compiled) if base.endswith(".py") else (base,):
                with suppress(OSError):
                    size += os.stat(f"{folder}/{file}").st_size
    return Part(name=canonicalize_name(name), inode=inode, size=size), version
