"""Which of a cell's attempts count, and which must be made again after a lab fault."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from farm.records.reasons import Code
from farm.records.runs import AttemptState, Try
from farm.records.verdicts import Finding, Verdict, error

MOST_TRIES = 3
"""For each attempt that a plan wants. There is a cap because a cell can take its host down."""
_EMPTY: Mapping[int, Any] = {}
"""Shared, as a large run has a tally for every cell."""


@dataclass(frozen=True, slots=True)
class Tally:
    counted: Mapping[int, tuple[Try, Finding]]
    """By ordinal."""
    open: tuple[int, ...]
    """The ordinals that are still to end."""
    needless: tuple[Try, ...]
    """Still open, though a late observation has made them so."""
    faulted_on: Mapping[int, str | None]
    """The worker on which an ordinal last met a lab fault."""

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(
            one.worker for one, found in self.counted.values() if one.worker and found.verdict.tested
        )

    def missing(self, wanted: int) -> list[int]:
        return [
            ordinal for ordinal in range(wanted) if ordinal not in self.counted and ordinal not in self.open
        ]


NO_TRIES = Tally(_EMPTY, (), (), _EMPTY)
_FIRST_IS_OPEN = Tally(_EMPTY, (0,), (), _EMPTY)


def tally(tries: Sequence[Try]) -> Tally:
    """Takes a cell's tries in the order in which they ended, open ones last. The first real result wins."""
    if len(tries) == 1 and tries[0].state.open and tries[0].ordinal == 0 and not tries[0].finding:
        return _FIRST_IS_OPEN
    counted: dict[int, tuple[Try, Finding]] = {}
    faults: dict[int, list[Try]] = {}
    for one in tries:
        if one.finding and one.finding.verdict is Verdict.ERROR:
            faults.setdefault(one.ordinal, []).append(one)
        elif one.finding:
            counted.setdefault(one.ordinal, (one, one.finding))
    for ordinal, failed in faults.items():
        if len(failed) >= MOST_TRIES:
            counted.setdefault(ordinal, (failed[-1], _given_up(failed)))
    under_way = [one for one in tries if one.state.open]
    return Tally(
        counted=dict(sorted(counted.items())) or _EMPTY,
        open=tuple(one.ordinal for one in under_way if one.ordinal not in counted),
        needless=tuple(one for one in under_way if one.ordinal in counted),
        faulted_on={ordinal: failed[-1].worker for ordinal, failed in faults.items()} or _EMPTY,
    )


def _given_up(failed: Sequence[Try]) -> Finding:
    if all(one.state is AttemptState.LOST for one in failed):
        return error(Code.WORKER_SILENT, tries=len(failed))
    assert failed[-1].finding is not None
    return failed[-1].finding
