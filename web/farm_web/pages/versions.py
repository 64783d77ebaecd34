"""The OpenVINO versions that the history knows, in order. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass

from farm.records.builds import Position


@dataclass(frozen=True, slots=True)
class Versions:
    releases: list[str]
    nightlies: list[str]
    """Both oldest first."""


def in_order(labels: Iterable[str]) -> Versions:
    found = sorted((Position.of(label), label) for label in labels)
    return Versions(
        [label for position, label in found if position.is_release],
        [label for position, label in found if not position.is_release],
    )
