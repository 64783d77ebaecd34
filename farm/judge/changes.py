"""Where a row regresses, is fixed, or goes from one failure to another."""

from collections.abc import Mapping

from farm.records.verdicts import ChangeType, Finding, Kind, Step, Verdict

CONFIRMATIONS = 3
"""How many times the cells on both sides of a change run."""


def steps_along(row: Mapping[int, Finding]) -> list[Step]:
    """Takes findings by column. A step spans cells that tested nothing, but not ones still to come."""
    steps = []
    before: int | None = None
    for column in sorted(row):
        finding = row[column]
        if finding.verdict is Verdict.PENDING:
            before = None
        elif finding.verdict.tested:
            if before is not None and (change := change_between(row[before], finding)):
                steps.append(Step(type=change, before=before, after=column))
            before = column
    return steps


def change_between(before: Finding, after: Finding) -> ChangeType | None:
    """Takes two tested cells."""
    if before.verdict.good and after.verdict.good:
        return None
    if before.verdict.bad and after.verdict.bad:
        return None if same_failure(before, after) else ChangeType.CHANGED
    if before.disputed or after.disputed:
        return ChangeType.CHANGED
    return ChangeType.REGRESSED if after.verdict.bad else ChangeType.FIXED


def same_failure(one: Finding, other: Finding) -> bool:
    if one.kind is other.kind is Kind.SLOW:
        # Its signature means nothing outside its row, but there it does tell one slowdown from the next.
        return one.signature == other.signature
    if one.matches_bug or other.matches_bug:
        return one.matches_bug == other.matches_bug
    return one.signature == other.signature or (one.kind is other.kind and (one.weak or other.weak))
