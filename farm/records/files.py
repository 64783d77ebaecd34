"""Files are known by their content."""

import hashlib
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from farm.records.base import Record


def _stays_inside(name: str) -> str:
    if "\0" in name or any(part in ("", ".", "..") for part in name.split("/")):
        raise ValueError(f"{name!r} is not a plain path inside the job's folder")
    return name


Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
RelativePath = Annotated[str, AfterValidator(_stays_inside)]


class File(Record):
    sha256: Sha256
    size: int = Field(ge=0)
    executable: bool = False


class Pruned(Record):
    files: int
    freed: int
    """Bytes."""


def describe_file(path: Path) -> File:
    with path.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    status = path.stat()
    return File(sha256=sha256, size=status.st_size, executable=bool(status.st_mode & 0o100))
