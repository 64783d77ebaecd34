"""The wheels of the nightly builds that results rest on. Pruning by age leaves them alone."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from farm.records.builds import ARCHIVE_RECORD, ArchivedBuild, Build, Wheel
from farm.records.files import describe_file


class BuildArchive:
    """A folder for each build holds its record, and each wheel as `ADDRESS.SHA256`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def holds(self, address: str) -> bool:
        """Whether intact or not."""
        return any(self.root.glob(f"*/{address}.*"))

    def find(self, address: str) -> Path | None:
        """An intact copy of the wheel with this `Wheel.address`."""
        for path in self.root.glob(f"*/{address}.*"):
            with suppress(OSError):
                if describe_file(path).sha256 == path.suffix[1:]:
                    return path
        return None

    def add(self, archived: ArchivedBuild, wheel: Wheel, draft: Path) -> None:
        """Moves in the draft, which lies in a folder of its own on the same disk."""
        folder = self.root / archived.build.digest()
        folder.mkdir(parents=True, exist_ok=True)
        record = draft.with_name(ARCHIVE_RECORD)
        record.write_text(archived.model_dump_json(), encoding="utf-8")
        # The record goes first: a wheel without one would count as archived, and never be listed.
        wheel_name = f"{wheel.address}.{describe_file(draft).sha256}"
        for path, name in ((record, ARCHIVE_RECORD), (draft, wheel_name)):
            with path.open("rb") as stream:
                os.fsync(stream.fileno())
            path.replace(folder / name)

    def remove(self, build: Build) -> int:
        """Gives the bytes freed."""
        folder, size = self.root / build.digest(), 0
        with suppress(FileNotFoundError):
            size = sum(path.stat().st_size for path in folder.iterdir())
            shutil.rmtree(folder)
        return size
