"""The folders of the cache, and the manifest that marks an environment as ready."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from farm.records.base import Record, digest_of
from farm.records.builds import Environment, Wheel

R = TypeVar("R", bound=Record)
Fetch = Callable[[str, Path], None]
"""Gets the file with this SHA-256 from the coordinator, and writes it to the path."""

OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


class Installed(Record):
    key: str
    root: Path
    python: Path
    python_version: str
    """In full: `3.11.7`."""
    packages: dict[str, str]
    """Canonical name to version."""
    reads: tuple[Path, ...]
    """All that a sandbox must mount, read-only and at the same paths, beside the system's libraries."""
    build: str = ""
    """New each time that the environment is built, so that its users can tell that it was replaced."""

    @property
    def site_packages(self) -> Path:
        if self.python.suffix == ".exe":
            return self.root / "Lib/site-packages"
        return self.root / f"lib/python{self.python_version.rpartition('.')[0]}/site-packages"


class Part(Record):
    """The files of one distribution. Environments whose parts are equal share them on disk."""

    name: str
    inode: int
    size: int


class Manifest(Record):
    """Written last and removed first. Its time of modification is the environment's last use."""

    installed: Installed
    parts: tuple[Part, ...]
    wheels: tuple[str, ...]
    """The folders under `CacheLayout.wheels` that it was made from."""


class CacheLayout:
    def __init__(self, cache: Path) -> None:
        cache = cache.resolve()
        self.environments = cache / "environments"
        self.wheels = cache / "wheels"
        self.bytecode = cache / "bytecode"
        self.uv = cache / "uv"
        self.listings = cache / "listings"
        self.windows = cache / "windows"
        """The packages of the Windows Pythons, and the templates of Wine's prefixes."""
        self.locks = cache / "environment-locks"
        self.builds_lock = self.locks / "builds"
        """Every build holds it shared. Removing files that builds use needs it exclusively."""

    def key(self, environment: Environment | str) -> str:
        """Takes an environment or its digest."""
        digest = environment if isinstance(environment, str) else environment.digest()
        # The default Python is the worker's own, and workers on different Pythons may share a cache.
        return f"{digest}-{OWN_PYTHON}"

    def built(self) -> list[str]:
        return [path.stem for path in self.environments.glob("*.json")]

    def use_lock(self, key: str) -> Path:
        return self.locks / f"{key}.use"

    def build_lock(self, key: str) -> Path:
        return self.locks / f"{key}.build"

    def manifest_path(self, key: str) -> Path:
        # Beside the environment: a wheel may put a file anywhere inside it.
        return self.environments / f"{key}.json"

    def manifest(self, key: str) -> Manifest | None:
        """None unless the environment is ready. A moved cache or a removed Python makes it unready."""
        if (manifest := Manifest.load(self.manifest_path(key))) is None:
            return None
        installed = manifest.installed
        return manifest if installed.root == self.environments / key and installed.python.exists() else None

    def wheel_path(self, wheel: Wheel) -> Path:
        """Each wheel has its own folder, so that uv can be shown it without seeing another job's wheels."""
        return self.wheels / digest_of(f"{wheel.sha256 or wheel.url} {wheel.filename}") / wheel.filename


def recall(path: Path, kind: type[R]) -> R | None:
    """What `remember` wrote there, if it can still be read."""
    with suppress(OSError):
        return kind.load(path)
    return None


def remember(path: Path, note: Record) -> None:
    with suppress(OSError):  # A cache that cannot be written only costs time.
        write_whole(path, note.model_dump_json(exclude_defaults=True).encode())


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
