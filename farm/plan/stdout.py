"""Compares what the passing cells of a row printed, and repeats them before it trusts a difference."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from farm.judge.changes import CONFIRMATIONS
from farm.judge.self_checks import self_checks
from farm.judge.signatures import signature_from
from farm.judge.stdout import differences, prints_alike, steady_part, summarise, varies
from farm.plan.requests import Evidence
from farm.records.reasons import Code
from farm.records.setup import Check, Setup
from farm.records.verdicts import Finding, Kind, Verdict, error, pending

_QUOTED = 150


def compares_stdout(setup: Setup) -> bool:
    return Check.STDOUT in setup.checks and not setup.compile_only


class StdoutRow:
    """Gives new findings for some of the cells that passed, by column."""

    def __init__(
        self,
        labels: Sequence[str],
        row: Mapping[int, Finding],
        evidence: Callable[[int], Evidence],
        repeat: Callable[[int], object],
        baseline: str | None = None,
    ) -> None:
        """`evidence` gives a column's attempts so far, and `repeat` asks for three."""
        self._labels, self._row, self._evidence, self._repeat = labels, row, evidence, repeat
        self._baseline = labels.index(baseline) if baseline in labels else None
        self._printed = {
            column: printed
            for column in sorted(row)
            if row[column].verdict is Verdict.PASS
            and (printed := tuple(filter(None, evidence(column).printed)))
        }
        self._steady = {column: steady_part(printed) for column, printed in self._printed.items()}

    def required_alike(self) -> dict[int, Finding]:
        """For `check: stdout`. A cell fails if it prints something other than the baseline does.

        Without a baseline that passes, the first cell that passed takes its place.
        """
        if not self._steady:
            return {}
        order = sorted(self._row, key=lambda column: (column != self._baseline, column))
        self._steady = {column: self._steady[column] for column in order if column in self._steady}
        first = next(iter(self._steady))
        if any(self._row[column].verdict is Verdict.PENDING for column in order[: order.index(first)]):
            return dict.fromkeys(self._steady, pending(Code.AWAITS_STDOUT))
        findings = {}
        for column, like in self._groups().items():
            finding = self._row[column].replace(printed=self._steady[column])
            if isinstance(like, Finding):
                finding = like
            elif like != first:
                before, after = summarise(differences(self._steady[first], self._steady[like]), _QUOTED)
                message = f"prints {after} ({self._labels[first]} prints {before})"
                finding = _failing(finding, message, *self._steady[like].lines, disputed=True)
            elif len(self._steady) == 1:
                finding = finding.remarking(Code.STDOUT_ALONE)
            elif not self._steady[column].lines:
                finding = finding.remarking(Code.STDOUT_EMPTY)
            if finding.verdict.tested and varies(self._steady[column]):
                finding = finding.remarking(Code.STDOUT_VARIES)
            findings[column] = finding
        return findings

    def unasked(self) -> dict[int, Finding]:
        """For a repro that checks nothing. A cell fails only if its own words say that it is wrong."""
        if len(set(self._steady.values())) < 2:
            return {}
        if wrong := self._wrong_by_their_own_words():
            return {c: self._row[c].replace(printed=printed) for c, printed in self._steady.items()} | wrong
        if any(finding.verdict.bad for finding in self._row.values()):
            return {}
        findings = {}
        groups = [(column, like) for column, like in self._groups().items() if isinstance(like, int)]
        for (earlier, was), (column, like) in pairwise(groups):
            if was != like and (found := differences(self._steady[was], self._steady[like])):
                before, after = summarise(found, _QUOTED)
                findings[column] = self._row[column].remarking(
                    Code.PRINTS_OTHERWISE, other=self._labels[earlier], before=before, after=after
                )
        return findings

    def _groups(self) -> dict[int, int | Finding]:
        """For each cell, the first that prints the same, or a finding if that is not known yet."""
        firsts: list[int] = []
        groups: dict[int, int | Finding] = {}
        awaited = None
        for column, printed in self._steady.items():
            like = next((one for one in firsts if prints_alike(self._steady[one], printed)), column)
            if like != column:
                groups[column] = groups[like]
            elif awaited:
                # One difference at a time. If it is only noise, the other cells need no repeats.
                groups[column] = awaited
            else:
                unsure = self._unconfirmed([*firsts, column]) if firsts else None
                groups[column] = unsure or column
                if unsure is None:
                    firsts.append(column)
                elif unsure.verdict is Verdict.PENDING:
                    awaited = unsure
        return groups

    def _wrong_by_their_own_words(self) -> dict[int, Finding]:
        """The cells that print a gross difference every time, where another cell always prints none."""
        checks = {}
        for column, printed in self._printed.items():
            first, *others = map(self_checks, printed)
            checks[column] = {
                name: check
                for name, check in first.items()
                if all(name in other and other[name].agrees == check.agrees for other in others)
            }
        right = {name: c for c in reversed(checks) for name, check in checks[c].items() if check.agrees}
        wrong = {}
        for column, own in checks.items():
            if name := next((name for name in own if name in right and not own[name].agrees), None):
                other = right[name]
                finding = self._row[column].replace(printed=self._steady[column])
                message = f"prints {_quoted(own[name].line)}"
                failure = _failing(finding, message, name).remarking(
                    Code.OWN_DIFFERENCE, other=self._labels[other], line=_quoted(checks[other][name].line)
                )
                wrong[column] = self._unconfirmed([other, column]) or failure
        return wrong

    def _unconfirmed(self, columns: Sequence[int]) -> Finding | None:
        """Asks for the repeats that show what varies in these cells. None once they have all run."""
        short = [column for column in columns if len(self._printed[column]) < CONFIRMATIONS]
        for column in short:
            self._repeat(column)
        tried = list(map(self._evidence, short))
        if any(len(one.findings) < CONFIRMATIONS for one in tried):
            return pending(Code.AWAITS_STDOUT)
        missed = [
            found for one in tried for found, text in zip(one.findings, one.printed, strict=True) if not text
        ]
        return error(Code.REPEAT_ERROR, cause=missed[0].cause) if missed else None


def _failing(finding: Finding, message: str, *identity: str, disputed: bool = False) -> Finding:
    signature = signature_from(Kind.STDOUT, *identity)
    return finding.replace(
        verdict=Verdict.FAIL, kind=Kind.STDOUT, signature=signature, message=message, disputed=disputed
    )


def _quoted(line: str) -> str:
    return line if len(line) <= _QUOTED else f"{line[:_QUOTED]}…"
