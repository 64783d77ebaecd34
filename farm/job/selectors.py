"""The words that pick versions: `2024.3`, `2023.3..latest`, `last 10 nightlies`. Mistakes are ValueErrors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from farm.job.wording import did_you_mean, quoted

NONE = "none"
_WORDS = ("all", "latest", "nightly", NONE, "last 5", "last 10 nightlies")
_BUILD_STRING = re.compile(r"(\d{4}\.\d+\.\d+)-(\d{3,9})-[0-9a-f-]*(releases/\S+)?\S*")


@dataclass(frozen=True, slots=True)
class Exact:
    version: Version
    number: int | None = None
    """From a build string: nightlies call themselves by the next release's version, and only this differs."""


@dataclass(frozen=True, slots=True)
class Span:
    """Both ends are included. None is an open end."""

    low: Version | None = None
    high: Version | None = None
    nightly: bool = False

    def holds(self, version: Version) -> bool:
        if self.low and version < self.low:
            return False
        if self.high is None or version <= self.high:
            return True
        # `..2025.4` takes in 2025.4.1, and `..1.13.10` takes in 1.13.10+xpu.
        typed = self.high.release
        return str(self.high) == self.high.base_version and version.release[: len(typed)] == typed


@dataclass(frozen=True, slots=True)
class Last:
    count: int
    nightly: bool = False


Selector = Exact | Span | Last


def parse_selector(text: str) -> Selector:
    words = " ".join(text.lower().split())
    if words in ("latest", "nightly", "latest nightly"):
        return Last(1, nightly="nightly" in words)
    if words in ("all", "all nightlies"):
        return Span(nightly=words != "all")
    if match := re.fullmatch(r"last ?([0-9]{1,6})(?: (releases?|nightly|nightlies))?", words):
        if int(match[1]) == 0:
            raise ValueError(f"{quoted(text)} selects nothing. Write `last 1` or more.")
        return Last(int(match[1]), nightly="night" in words)
    if ".." in words:
        low, high = re.split(r"\.{2,3}", words, maxsplit=1)
        return _span(low.strip(), high.strip())
    if match := _BUILD_STRING.fullmatch(words):
        return Exact(Version(match[1]), None if match[3] else int(match[2]))
    return Exact(_version(words))


def parse_openvino(text: str) -> Selector:
    """As `parse_selector`, with what only holds for OpenVINO."""
    selector = parse_selector(re.sub(r"(?i)^openvino[ =]+", "", text))
    if isinstance(selector, Exact) and len(selector.version.release) == 1:
        year = selector.version.major
        raise ValueError(f"{quoted(text)} is a whole year. Write {year}.0, or {year}..{year} for all of it.")
    if isinstance(selector, Span):
        ends = [end.is_prerelease for end in (selector.low, selector.high) if end]
        if any([*ends, selector.nightly]) and not all(ends):
            raise ValueError(
                f"{quoted(text)} runs between a release and a nightly, which lie on different branches. "
                "List both, as in [2025.0..latest, nightly]."
            )
    return selector


def select(selector: Selector, versions: Sequence[str]) -> list[str]:
    """The chosen ones of some versions that are sorted oldest first."""
    match selector:
        case Last(count):
            return list(versions[-count:])
        case Span():
            return [version for version in versions if selector.holds(Version(version))]
        case Exact(wanted):
            return [version for version in versions if Version(version) == wanted]


def _span(low: str, high: str) -> Span:
    if not low and not high:
        raise ValueError("a range needs an end, as in 2024.0..latest.")
    if low in ("latest", "nightly"):
        raise ValueError(f"a range runs from old to new. Write {high or '2025.0'}..{low}.")
    span = Span(
        _end(low) if low else None,
        None if high in ("", "latest", "nightly") else _end(high),
        nightly=high == "nightly",
    )
    if span.low and not span.holds(span.low):
        raise ValueError(f"a range runs from old to new. Write {high}..{low}.")
    return span


def _end(text: str) -> Version:
    match = _BUILD_STRING.fullmatch(text)
    return _version(match[1] if match else text)


def _version(text: str) -> Version:
    if match := re.fullmatch(r"(\d+\.[\d.]+) ?(?:-|–|—|…|to) ?(\d+\.[\d.]+|latest)", text[:100]):
        raise ValueError(f"{quoted(text)} is not a version. For a range, write {match[1]}..{match[2]}.")
    if match := re.fullmatch(r">=? ?([\d.]+)|([\d.]+)\+", text[:100]):
        raise ValueError(f"{quoted(text)} is not a version. Write {match[1] or match[2]}..latest.")
    try:
        return Version(text if len(text) <= 100 else "")
    except InvalidVersion:
        hint = did_you_mean(text, _WORDS) or " Write one like 2024.3, 2024.0..latest or last 5."
        raise ValueError(f"{quoted(text)} is not a version.{hint}") from None
