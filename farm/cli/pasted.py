"""Reads the log or bug report that `match` and `new` are given."""

from pathlib import Path

from farm.records.errors import InputError, Place
from farm.records.matches import MOST_PASTED

STDIN = Path("-")


def read_pasted(path: Path) -> str:
    place = Place(file=str(path))
    try:
        with open(0 if path == STDIN else path, encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(MOST_PASTED + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.", place) from None
    if len(text) > MOST_PASTED:
        raise InputError(
            f"a log or a report may hold {MOST_PASTED >> 20} MiB at most. Keep the part with the error.",
            place,
        )
    if "\0" in text[:100]:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.", place)
    # Web pages turn spaces into no-break ones.
    return text.replace("\xa0", " ")
