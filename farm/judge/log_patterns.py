"""Searches a log for the job's `bug` and for lines whose meaning is known."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from farm.records.errors import InputError, Place
from farm.records.log_text import with_plain_spaces, without_escapes
from farm.records.matrix import Bug, KnownLines

if TYPE_CHECKING:
    import regex

KNOWN_LINES = "known_lines.toml"
SEARCH_SECONDS = 2.0
LONGEST_LINE = 2000

# A traceback or a warning quotes source code, which may hold the very text that it is looking for.
_QUOTED_SOURCE = re.compile(
    r'^(  File "[^\n]*", line \d+[^\n]*\n)(?:    [^\n]*\n)+|^(\S+\.py:\d+: \w*Warning: [^\n]*\n)  [^\n]*\n',
    re.MULTILINE,
)
_PLAIN = dict.fromkeys("‘’", "'") | dict.fromkeys("“”", '"') | dict.fromkeys("‐‑–—−", "-")
_TYPOGRAPHIC = re.compile(f"[{''.join(_PLAIN)}]")


class SlowPatternError(Exception):
    """A user's regular expression ran past SEARCH_SECONDS."""


def parse_known_lines(text: str, file: str) -> KnownLines:
    try:
        document = tomllib.loads(text)
        if unknown := document.keys() - KnownLines.model_fields.keys():
            raise ValueError(f'unknown key "{min(unknown)}"')
        lines = KnownLines.model_validate(document)
        for pattern in lines.wrong + lines.harmless:
            re.compile(pattern)
    except (ValueError, re.error) as error:
        advice = "It takes `wrong` and `harmless`, each a list of regular expressions."
        raise InputError(f"{error}. {advice}", Place(file=file)) from error
    return lines


@cache
def built_in_lines() -> KnownLines:
    return parse_known_lines(Path(__file__).with_name(KNOWN_LINES).read_text(), KNOWN_LINES)


def without_source(log: str) -> str:
    return _QUOTED_SOURCE.sub(lambda match: match[1] or match[2], log)


def line_with_bug(bug: Bug, log: str) -> str | None:
    """Editors and web pages change spaces, quotes and dashes, so all forms of each count as equal."""
    pattern, log = with_plain_spaces(without_escapes(bug.pattern)), with_plain_spaces(log)
    searched = log if log.isascii() else _TYPOGRAPHIC.sub(lambda mark: _PLAIN[mark[0]], log)
    if bug.regex:
        pattern = _TYPOGRAPHIC.sub(lambda mark: f"\\x{ord(_PLAIN[mark[0]]):x}", pattern)
        return _line_at(log, _search(pattern, searched))
    pattern = _TYPOGRAPHIC.sub(lambda mark: _PLAIN[mark[0]], pattern)
    # A report shows a run of spaces as one, and users copy the text from there.
    literal = r"[ \t]+".join(map(re.escape, re.split(r"(?<=\S)[ \t]+", pattern)))
    match = re.search(literal.replace("\\\n", r"\r?\n"), searched) if pattern else None
    return _line_at(log, match.start() if match else None)


def wrong_line(log: str, extra: KnownLines) -> str | None:
    for pattern in built_in_lines().wrong:
        if match := re.search(pattern, log):
            return _line_at(log, match.start())
    return _users_line(extra.wrong, log)


def is_harmless(line: str, extra: KnownLines) -> bool:
    built_in = any(re.search(pattern, line) for pattern in built_in_lines().harmless)
    return built_in or _users_line(extra.harmless, line) is not None


def _users_line(patterns: Iterable[str], log: str) -> str | None:
    lines = (_line_at(log, _search(pattern, log)) for pattern in patterns)
    return next((line for line in lines if line is not None), None)


def users_matches(pattern: str, log: str) -> Iterator["regex.Match[str]"]:
    """For a pattern that a user wrote. Raises SlowPatternError."""
    import regex  # Unlike `re`, it can be given a time limit.

    try:
        yield from regex.finditer(pattern, log, regex.MULTILINE, timeout=SEARCH_SECONDS)
    except TimeoutError as error:
        raise SlowPatternError(pattern) from error


def _search(pattern: str, log: str) -> int | None:
    return next((match.start() for match in users_matches(pattern, log)), None)


def _line_at(log: str, position: int | None) -> str | None:
    if position is None:
        return None
    start = max(log.rfind("\n", 0, position) + 1, position - LONGEST_LINE // 2)
    return log[start : start + LONGEST_LINE].partition("\n")[0].strip()
