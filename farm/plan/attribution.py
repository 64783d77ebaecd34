"""Finds out whether a change comes from its column, or from something else that differs across it."""

from farm.judge.cell_verdict import combine
from farm.judge.chance import attempts_to_trust, failure_rate
from farm.judge.changes import CONFIRMATIONS, change_between
from farm.plan.cell_queries import CellQueries
from farm.plan.suspects import AFTER, BEFORE, OtherCause, Suspect, Swap, find_suspects, names_of, values_of
from farm.records.reasons import Code
from farm.records.verdicts import Finding, Kind, Step, Verdict

_RERUN = "rerun"


def resume_attribution(queries: CellQueries) -> None:
    """Goes through the reruns of earlier passes. A change that they explained is no longer in its row."""
    for key in queries.requests.known:
        if key.startswith(f"{_RERUN} "):
            attribute(queries, *map(int, key.split()[1:4]))


def attribute(queries: CellQueries, row: int, before: int, after: int) -> bool:
    """Runs one side again with what the other had. True once there is nothing more to learn."""
    pair = (row, before, after)
    if pair not in queries.uncleared:
        suspects = _suspects(queries, *pair)
        queries.uncleared[pair] = suspects
        swappable = tuple(one for one in suspects if one.swappable)
        cleared = _Pair(queries, row, (before, after), swappable).clear() if swappable else False
        if cleared is None:
            queries.awaited.add(pair)
        elif cleared:
            queries.uncleared[pair] = [one for one in suspects if one not in swappable]
    return pair not in queries.awaited


def name_suspects(queries: CellQueries, row: int, step: Step) -> None:
    """Remarks on the later cell what else may have caused the change."""
    pair = (row, step.before, step.after)
    # Timings are taken on one host and inside OpenVINO's calls, so a slowdown has no other suspect.
    if step.type.of_a_lack or Kind.SLOW in (queries.rows[row][column].kind for column in pair[1:]):
        return
    if suspects := queries.uncleared[pair] if pair in queries.uncleared else _suspects(queries, *pair):
        queries.remark_on(
            (row, step.after),
            Code.OTHER_SUSPECTS,
            names=names_of(suspects),
            column=queries.matrix.columns[step.before].label,
            before=values_of(suspects, BEFORE),
            after=values_of(suspects, AFTER),
        )


def _suspects(queries: CellQueries, row: int, before: int, after: int) -> list[Suspect]:
    columns = queries.matrix.columns[before], queries.matrix.columns[after]
    return find_suspects(columns, queries.evidence(row, before), queries.evidence(row, after))


class _Pair:
    def __init__(
        self, queries: CellQueries, row: int, columns: tuple[int, int], suspects: tuple[Suspect, ...]
    ) -> None:
        self._queries, self._row, self._columns = queries, row, columns
        name = f"{_RERUN} {row} {columns[BEFORE]} {columns[AFTER]}"
        self._swaps = [Swap(f"{name} {side}", suspects, side) for side in (BEFORE, AFTER)]
        sides = [queries.evidence(row, column).findings for column in columns]
        self._findings = [combine(side) for side in sides]
        flaky = [
            side for side, one in zip(sides, self._findings, strict=True) if one.verdict is Verdict.FLAKY
        ]
        self._rate = failure_rate([attempt for side in flaky for attempt in side])

    def clear(self) -> bool | None:
        """Whether the reruns settled the matter, or None while they are awaited."""
        if not all(one.verdict.tested for one in self._findings) or not change_between(*self._findings):
            return False
        # The newer side goes first: it usually accepts older packages, and the reverse is rare.
        for side, other in ((AFTER, BEFORE), (BEFORE, AFTER)):
            again = self._rerun(side, self._swaps[other])
            if again.verdict is Verdict.PENDING:
                return None
            if not again.verdict.tested:
                continue
            if not change_between(self._findings[side], again):
                return True
            if not change_between(self._findings[other], again) or (
                side == AFTER and self._findings[AFTER].verdict.bad
            ):
                self._blame_suspects()
                return True
        return False

    def _rerun(self, side: int, swap: Swap) -> Finding:
        """One attempt is enough if it only repeats a result that was steady."""
        point = (self._row, self._columns[side])
        first = self._queries.rerun(point, swap, 1).finding
        if not first.verdict.tested:
            return first
        if not change_between(self._findings[side], first) and (first.verdict.bad or self._rate is None):
            return first
        attempts = attempts_to_trust(self._rate, final=True) if first.verdict.good else CONFIRMATIONS
        return self._queries.rerun(point, swap, attempts).finding

    def _blame_suspects(self) -> None:
        before, after = self._columns
        if self._findings[AFTER].verdict.bad:
            bad, swap, columns = AFTER, self._swaps[BEFORE], range(after, len(self._queries.matrix.columns))
        else:
            bad, swap, columns = BEFORE, self._swaps[AFTER], range(before + 1)
        attempts = 1 if self._rate is None else attempts_to_trust(self._rate, final=True)
        self._queries.add_cause(self._row, OtherCause(self._findings[bad], columns, swap, attempts))
