"""The parts that messages about mistakes have in common."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from farm.records.errors import InputError, Place

_LONGEST = 80
_MOST_LISTED = 20


def quoted(text: str) -> str:
    """A user's word, short and with whatever cannot be seen spelled out."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_LONGEST])
    return f'"{shown}…"' if len(text) > _LONGEST else f'"{shown}"'


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing when no choice is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    word = word[:_LONGEST].lower()
    close = difflib.get_close_matches(word, by_lower, n=1, cutoff=0.65) or sorted(
        (choice for choice in by_lower if len(word) > 2 and word in choice), key=len
    )
    return f" Did you mean {quoted(by_lower[close[0]])}?" if close else ""


def listing(words: Iterable[str]) -> str:
    unique = list(dict.fromkeys(words))
    more = len(unique) - _MOST_LISTED
    return ", ".join(unique[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


@contextmanager
def blaming(place: Place | None) -> Iterator[None]:
    """Parsers raise ValueError and know no places. This is where their complaints get one."""
    try:
        yield
    except ValueError as error:
        text = str(error)
        raise InputError(text if text.endswith((".", "?")) else f"{text}.", place) from None
