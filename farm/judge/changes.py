"""Where a row regresses, is fixed, fails in another way, or gains or loses something that it needs."""

from collections.abc import Mapping

from farm.judge.rewording import have_other_codes, is_reworded
from farm.records.verdicts import ChangeType, Finding, Kind, Step, Verdict

CONFIRMATIONS = 3
"""How many times the cells on both sides of a change run."""
_WITH_A_CAUSE = {Kind.EXCEPTION, Kind.EXIT, Kind.LOG, Kind.FALLBACK}
_OTHER_ERROR = 4
"""Wrong outputs count as another failure when their error grows or shrinks by more than this factor."""


def steps_along(row: Mapping[int, Finding]) -> list[Step]:
    """Takes findings by column. A step spans cells that say nothing, but not ones still to come.

    Two tested cells are also compared across builds that lack something, so a lack never hides a regression.
    """
    steps = []
    conclusive: int | None = None
    tested: int | None = None
    for column in sorted(row):
        finding = row[column]
        if finding.verdict is Verdict.PENDING:
            conclusive = tested = None
        elif finding.conclusive:
            for before in dict.fromkeys([conclusive, tested] if finding.verdict.tested else [conclusive]):
                if before is not None and (change := change_between(row[before], finding)):
                    steps.append(Step(type=change, before=before, after=column))
            conclusive, tested = column, column if finding.verdict.tested else tested
    return steps


def change_between(before: Finding, after: Finding) -> ChangeType | None:
    """Takes two conclusive cells."""
    if before.lacks:
        return None if after.lacks else ChangeType.GAINED
    if after.lacks:
        return ChangeType.LOST
    if before.verdict.good and after.verdict.good:
        return None
    if before.verdict.bad and after.verdict.bad:
        if before.only_prints_otherwise != after.only_prints_otherwise:
            return ChangeType.REGRESSED if before.only_prints_otherwise else ChangeType.FIXED
        return None if same_failure(before, after) else ChangeType.CHANGED
    if before.disputed or after.disputed:
        return ChangeType.CHANGED
    return ChangeType.REGRESSED if after.verdict.bad else ChangeType.FIXED


def same_failure(one: Finding, other: Finding) -> bool:
    if one.costs_more or other.costs_more:
        # Its signature means nothing outside its row, but there it does tell one slowdown from the next.
        return one.signature == other.signature
    if one.failed_tests != other.failed_tests:
        return False
    if one.kind is other.kind is Kind.MISMATCH and _far_apart(one.error, other.error):
        return False
    if one.matches_bug or other.matches_bug:
        return one.matches_bug == other.matches_bug
    if one.signature == other.signature:
        return True
    if one.diagnosed and other.diagnosed:
        # The NPU compiler's message changes with each release, so only the layer's type is compared.
        return not (one.context and other.context) or one.context == other.context
    messages = one.message or "", other.message or ""
    if one.weak or other.weak:
        return one.kind is other.kind and not have_other_codes(*messages)
    return {one.kind, other.kind} <= _WITH_A_CAUSE and one.context == other.context and is_reworded(*messages)


def differing_errors(one: Finding, other: Finding) -> tuple[str, str] | None:
    """The errors of two cells with wrong outputs, as they are printed, unless they would look the same."""
    if not (one.kind is other.kind is Kind.MISMATCH and one.error and other.error):
        return None
    figures = f"{one.error:.2g}", f"{other.error:.2g}"
    return figures if figures[0] != figures[1] else None


def _far_apart(one: float | None, other: float | None) -> bool:
    # From 1 up, outputs are garbage, and the size of garbage varies from run to run.
    return bool(one and other and min(max(one, other), 1) > _OTHER_ERROR * min(one, other))
