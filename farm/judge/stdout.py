"""Compares what two cells printed, leaving out what varies between the attempts of either."""

import math
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from farm.records.printed import Printed

VARIES = "<varies>"
"""Stands for any text."""
VARYING_NUMBER = "<number>"

_NUMBER = re.compile(r"-?\d++\.?(\d*+)(e[-+]?\d++)?")
_TOKEN = re.compile(rf"<\w+>|{_NUMBER.pattern}(?!\w)|\w+|\S")
_NEGLIGIBLE = 1e-5
"""Scripts often print a rounding error itself, and two of those may differ by any factor."""
_MANY_DECIMALS = 4


class Difference(NamedTuple):
    """A line, or a few in a row, on each side. One side may be empty."""

    before: str
    after: str
    start: int = 0
    """The number of tokens that both begin with."""

    def excerpts(self, longest: int) -> tuple[str, str]:
        return _excerpt(self.before, self.start, longest), _excerpt(self.after, self.start, longest)


@lru_cache(maxsize=1024)
def steady_part(attempts: tuple[Printed, ...]) -> Printed:
    """What all the attempts of one cell printed, with placeholders where they disagree."""
    first, *others = attempts
    lines = first.lines
    for other in others:
        theirs = other.lines
        if theirs != first.lines and sorted(theirs) == sorted(first.lines):
            # Threads print in any order.
            in_order = [one.replace(lines=tuple(sorted(one.lines))) for one in attempts]
            return steady_part(tuple(in_order)).replace(unordered=True)
        pairs = _paired(lines, theirs)
        lines = tuple(line for pair in pairs for line in _merged(*pair, first.tolerance).split("\n"))
    return first.replace(lines=lines) if others else first


def varies(printed: Printed) -> bool:
    return any(VARIES in line or VARYING_NUMBER in line for line in printed.lines)


@lru_cache(maxsize=4096)
def differences(before: Printed, after: Printed) -> tuple[Difference, ...]:
    return tuple(_differences(before, after))


def prints_alike(before: Printed, after: Printed) -> bool:
    """Stops at the first difference."""
    return next(_differences(before, after), None) is None


def _differences(before: Printed, after: Printed) -> Iterator[Difference]:
    sides = [
        sorted(one.lines) if before.unordered or after.unordered else one.lines for one in (before, after)
    ]
    tolerance = max(before.tolerance, after.tolerance)
    for one, other in _paired(*sides):
        if one == other:
            continue
        ours, theirs = _tokens(one), _tokens(other)
        start, end = _common_ends(ours, theirs, tolerance)
        # Text that varies may have begun alike by chance, so its neighbours prove nothing either.
        around = [tokens[max(start - 1, 0) : len(tokens) - end + 1] for tokens in (ours, theirs)]
        if start < max(len(ours), len(theirs)) and not any(VARIES in tokens for tokens in around):
            yield Difference(one, other, start)


def _paired(ours: Sequence[str], theirs: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Line with line where that is possible, and otherwise one stretch of lines with another."""
    if len(ours) == len(theirs):
        yield from zip(ours, theirs, strict=True)
        return
    # Lines are matched without their numbers, which may differ by rounding on every line.
    shapes, other_shapes = ([_NUMBER.sub(VARYING_NUMBER, line) for line in side] for side in (ours, theirs))
    for _, start, end, other_start, other_end in SequenceMatcher(None, shapes, other_shapes).get_opcodes():
        one, other = ours[start:end], theirs[other_start:other_end]
        yield from (
            zip(one, other, strict=True) if len(one) == len(other) else [("\n".join(one), "\n".join(other))]
        )


def _merged(one: str, other: str, tolerance: float) -> str:
    if one == other:
        return one
    places, ours, theirs = list(_TOKEN.finditer(one)), _tokens(one), _tokens(other)
    if len(ours) == len(theirs):
        unlike = [at for at in range(len(ours)) if not _alike(ours[at], theirs[at], tolerance)]
        if all(_is_number(ours[at]) and _is_number(theirs[at]) for at in unlike):
            for at in reversed(unlike):
                one = one[: places[at].start()] + VARYING_NUMBER + one[places[at].end() :]
            return one
    start, end = _common_ends(ours, theirs, tolerance)
    head = one[: places[start - 1].end()] if start else ""
    return f"{head} {VARIES} {one[places[-end].start() :] if end else ''}".strip()


@lru_cache(maxsize=16)
def _tokens(text: str) -> tuple[str, ...]:
    """One cell's line is compared with that of every other."""
    return tuple(match[0] for match in _TOKEN.finditer(text))


def _common_ends(ours: Sequence[str], theirs: Sequence[str], tolerance: float) -> tuple[int, int]:
    """How many tokens are alike at the start, and how many of the others at the end."""

    def count(one: Sequence[str], other: Sequence[str]) -> int:
        return len(list(takewhile(lambda pair: _alike(*pair, tolerance), zip(one, other, strict=False))))

    start = count(ours, theirs)
    return start, count(ours[start:][::-1], theirs[start:][::-1])


def _is_number(token: str) -> bool:
    return token in (VARYING_NUMBER, "nan", "inf") or _NUMBER.fullmatch(token) is not None


def _alike(one: str, other: str, tolerance: float) -> bool:
    if one == other:
        return True
    if VARYING_NUMBER in (one, other):
        return _is_number(one) and _is_number(other)
    numbers = [number for token in (one, other) if (number := _NUMBER.fullmatch(token))]
    if len(numbers) < 2 or all(token.lstrip("-").isdigit() for token in (one, other)):
        return False
    # Printing rounds too, so the last of many decimals may differ by one.
    decimals = max((len(number[1]) for number in numbers if not number[2]), default=0)
    slack = max(1.5 * 10.0**-decimals if decimals >= _MANY_DECIMALS else 0, _NEGLIGIBLE if tolerance else 0)
    return math.isclose(float(one), float(other), rel_tol=tolerance, abs_tol=slack if tolerance else 0)


def _excerpt(text: str, token: int, longest: int) -> str:
    """The part around a token. It is cut between words where there are any."""
    if len(text) > longest:
        starts = [match.start() for match in _TOKEN.finditer(text)]
        at = starts[token] if token < len(starts) else len(text)
        begin = text.rfind(" ", 0, max(at - longest // 4, 0)) + 1
        begin = begin if at - begin < longest // 2 else at
        part = text[begin : begin + longest]
        if begin + longest < len(text):
            part = (part.rpartition(" ")[0] if " " in part[at - begin :] else part) + "…"
        text = "…" * (begin > 0) + part
    return text.replace("\n", " ⏎ ")


def summarise(found: Sequence[Difference], longest: int) -> tuple[str, str]:
    """Each side of the first few differences, in one line of about that length."""
    shown = found[:3]
    before, after = zip(*(one.excerpts(longest // len(shown)) for one in shown), strict=True)
    more = f" (and {len(found) - len(shown)} more)" if len(found) > len(shown) else ""
    old, new = (" ⏎ ".join(filter(None, side)) or "nothing" for side in (before, after))
    return old, new + more
