"""Results that the coordinator has not acknowledged yet. They outlive the worker's process."""

import os
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from farm.records.files import File, describe_file
from farm.records.messages import AttemptResult
from farm.records.private import private_folder

_INLINE = 64 * 2**10
_MOST_INLINE = 16


class Spool:
    """Nothing is synced: what a power cut tears fails its parse or its hash, and the attempt is retried."""

    def __init__(self, folder: Path) -> None:
        private_folder(folder)
        self.folder = folder
        self._small: dict[int, list[bytes]] = defaultdict(list)

    def add_file(self, attempt: int, path: Path) -> File:
        file = describe_file(path)
        if file.size <= _INLINE and len(self._small[attempt]) < _MOST_INLINE:
            self._small[attempt].append(path.read_bytes())
            return file
        kept = self.folder / f"{attempt}.file.{file.sha256}"
        try:
            with suppress(FileExistsError):
                os.link(path, kept)
        except OSError:
            shutil.copyfile(path, kept)
        return file

    def seal(self, result: AttemptResult) -> AttemptResult:
        """Adds the attempt's small files to its result, and keeps that."""
        result = result.replace(contents=tuple(self._small.pop(result.attempt, ())))
        with suppress(OSError):  # On a full disk it can still be sent from memory.
            (self.folder / f"{result.attempt}.json").write_text(result.model_dump_json(), encoding="utf-8")
        return result

    def sealed(self) -> frozenset[int]:
        return frozenset(int(path.stem) for path in self.folder.glob("*.json"))

    def large_files(self, attempt: int) -> dict[str, Path]:
        return {path.suffix[1:]: path for path in self.folder.glob(f"{attempt}.file.*")}

    def drop(self, attempt: int) -> None:
        self._small.pop(attempt, None)
        for path in self.folder.glob(f"{attempt}.*"):
            path.unlink(missing_ok=True)

    def recover(self) -> list[AttemptResult]:
        """What an earlier process left. Removes all that belongs to no whole result."""
        results = [result for path in self.folder.glob("*.json") if (result := AttemptResult.load(path))]
        whole = {str(result.attempt) for result in results}
        for path in self.folder.iterdir():
            if path.name.partition(".")[0] not in whole:
                path.unlink()
        return results
