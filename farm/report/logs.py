"""Finds a failure's cause in a log, and cuts a long log down around it."""

import os
import re
from pathlib import Path
from typing import BinaryIO

from farm.report.text import one_line, plain

_CHUNK = 1 << 20
_OVERLAP = 1 << 13
_SHORTEST_CLUE = 12


def cause_line(text: str, cause: str | None) -> int | None:
    """The index in `text.split("\\n")` of the line on which the cause begins."""
    for clue in _clues(cause):
        if match := re.search(r"\s+".join(map(re.escape, clue)), text):
            return text.count("\n", 0, match.start())
    return None


def excerpt(path: Path, cause: str | None, limit: int) -> str:
    """About `limit` bytes of plain text: the log's start, the part around the cause, and its end."""
    with path.open("rb") as stream:
        size = stream.seek(0, os.SEEK_END)
        if size <= limit:
            return _read(stream, 0, size)
        found = _find(stream, cause)
        edge = limit // 4
        middle = size if found is None else found
        start = min(max(edge, middle - edge), size - 3 * edge)
        parts, position = [], 0
        for begin, end in _joined([(0, edge), (start, start + 2 * edge), (size - edge, size)]):
            if begin > position:
                parts.append(f"\n[… {begin - position:,} bytes left out …]\n")
            parts.append(_read(stream, begin, end))
            position = end
        return "".join(parts)


def _clues(cause: str | None) -> list[list[str]]:
    """Runs of the cause's words, best first. Farm may have cut its end, or put a name before it."""
    message = one_line(cause or "").removesuffix("…")
    words, after_name = message.split(), message.partition(": ")[2].split()
    parts = [after_name[:30], words[:6], after_name[:6], words[-6:]]
    clues = [words[:30], *(part for part in parts if len(" ".join(part)) >= _SHORTEST_CLUE)]
    return [clue for place, clue in enumerate(clues) if clue and clue not in clues[:place]]


def _find(stream: BinaryIO, cause: str | None) -> int | None:
    for clue in _clues(cause):
        pattern = re.compile(rb"\s+".join(re.escape(word.encode()) for word in clue))
        for offset in range(0, stream.seek(0, os.SEEK_END), _CHUNK):
            stream.seek(offset)
            if match := pattern.search(stream.read(_CHUNK + _OVERLAP)):
                return offset + match.start()
    return None


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined = spans[:1]
    for begin, end in spans[1:]:
        joined.append((joined.pop()[0] if begin == joined[-1][1] else begin, end))
    return joined


def _read(stream: BinaryIO, begin: int, end: int) -> str:
    stream.seek(begin)
    return plain(stream.read(end - begin).decode(errors="replace"))
