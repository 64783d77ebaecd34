"""A repro's output on its way to disk."""

from pathlib import Path
from typing import Self

LOG_LIMIT = 64 * 2**20
FLOOD_LIMIT = 256 * 2**20

_TAIL = 4 * 2**20
_NOTICE_ROOM = 100


class Log:
    """Keeps the head and the tail: a cause is printed either first or last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stream = path.open("wb")
        self._room = LOG_LIMIT - _TAIL - _NOTICE_ROOM
        self._tail = bytearray()
        self._left_out = 0
        self._printed = 0

    @property
    def flooded(self) -> bool:
        return self._printed > FLOOD_LIMIT

    def write(self, output: bytes) -> None:
        self._printed += len(output)
        written = self._stream.write(output[: self._room])
        self._room -= written
        self._tail += output[written:]
        excess = max(0, len(self._tail) - _TAIL)
        del self._tail[:excess]
        self._left_out += excess

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def finish(self) -> None:
        """Makes the file complete. Calling it again does nothing."""
        if not self._stream.closed:
            notice = f"\n[farm left out {self._left_out} bytes here]\n" if self._left_out else ""
            with self._stream:
                self._stream.write(notice.encode() + self._tail)


def end_of(path: Path, size: int) -> str:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - size))
        return stream.read().decode(errors="replace").strip()
