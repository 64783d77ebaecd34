"""What was slow to find out about this machine, kept in the cache."""

from pathlib import Path

from farm.records.base import digest_of
from farm.records.settings import Settings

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
