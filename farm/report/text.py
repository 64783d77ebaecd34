"""Text that came from a repro, made safe to show, and counts in words."""

import re

from farm.records.log_text import ESCAPE_SEQUENCE

_UNPRINTABLE = re.compile(
    ESCAPE_SEQUENCE + r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
    r"|[\u202a-\u202e\u2066-\u2069]"  # these reorder the text around them
    r"|[\ud800-\udfff\ufffe\uffff]"  # no UTF-8 or XML document can hold these
)


def plain(text: str) -> str:
    """Without terminal escape sequences, and without control characters but newline and tab."""
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def one_line(text: str, limit: int | None = None) -> str:
    """Plain, with whitespace collapsed, and cut to `limit` characters with an ellipsis."""
    line = " ".join(plain(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip(" ,.:;") + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
