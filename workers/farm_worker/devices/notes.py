"""What was slow to find out about this machine, kept in the cache."""

import contextlib
from pathlib import Path
from typing import TypeVar

from farm.packages.cache_layout import write_whole
from farm.records.base import Record, digest_of
from farm.records.settings import Settings

R = TypeVar("R", bound=Record)

_LINKER_CACHE = Path("/etc/ld.so.cache")


def note_path(settings: Settings, *circumstances: object) -> Path:
    """Installing or removing any of the system's libraries makes every note obsolete."""
    return settings.cache / "devices" / f"{digest_of(repr((stamp(_LINKER_CACHE), circumstances)))}.json"


def stamp(path: Path) -> tuple[str, int, int] | None:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return str(path), status.st_size, status.st_mtime_ns


def recall(path: Path, kind: type[R]) -> R | None:
    try:
        return kind.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None


def remember(path: Path, note: Record) -> None:
    with contextlib.suppress(OSError):  # A cache that cannot be written only costs time.
        write_whole(path, note.model_dump_json().encode())
