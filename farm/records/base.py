"""What every record shares."""

import hashlib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError


class Record(BaseModel):
    """An immutable value that can be stored and sent as JSON."""

    # Validators are built on first use, so that a command pays only for the records it touches.
    model_config = ConfigDict(
        frozen=True, defer_build=True, ser_json_inf_nan="strings", serialize_by_alias=True
    )

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if the file is missing, or holds no such record."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def replace(self, **changes: object) -> Self:
        """A copy with other values in these fields. They are not validated."""
        return self.model_copy(update=changes)

    def digest(self) -> str:
        """Names this value. Defaults are left out, so that adding a field renames nothing."""
        return digest_of(self.model_dump_json(exclude_defaults=True))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
