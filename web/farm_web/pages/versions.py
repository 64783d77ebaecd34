"""The OpenVINO versions that the history knows, in order. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.version import Version


@dataclass(frozen=True, slots=True)
class Versions:
    releases: list[str]
    nightlies: list[str]
    """Both oldest first."""


def in_order(labels: Iterable[str]) -> Versions:
    found = sorted((Version(label), label) for label in labels)
    return Versions(
        [label for version, label in found if not version.is_prerelease],
        [label for version, label in found if version.is_prerelease],
    )
