"""Adds to a change the difference between what its two sides printed."""

from farm.judge.stdout import differences, summarise
from farm.records.report import Cell, Change

_QUOTED = 200
_MOST_DIFFERENCES = 20


def with_difference(change: Change, before: Cell, after: Cell) -> Change:
    if not (before.printed and after.printed and (found := differences(before.printed, after.printed))):
        return change
    diff = tuple(
        f"{sign} {text}"
        for one in found[:_MOST_DIFFERENCES]
        for sign, text in zip("-+", one.excerpts(_QUOTED), strict=True)
        if text
    )
    old, new = summarise(found, _QUOTED)
    return change.replace(diff=diff, before_message=old, message=new)
