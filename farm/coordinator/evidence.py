"""Reads what is known of a run, in the form that a plan takes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection

from farm.judge.changes import CONFIRMATIONS
from farm.plan.requests import Evidence
from farm.plan.retries import NO_TRIES, Tally, tally
from farm.records.printed import Printed
from farm.records.runs import Role, Try
from farm.records.verdicts import Finding, Verdict
from farm.store import attempts, cells
from farm.store.cells import StoredCell

_FIELDS = set(Printed.model_fields)
"""Shared. A set for each text would take as much memory as its lines."""


def read_evidence(
    connection: Connection, run: int
) -> tuple[dict[str, StoredCell], dict[str, Tally], dict[str, Evidence]]:
    """Each by the key of its cell."""
    stored = {cell.key: cell for cell in cells.load_cells(connection, run)}
    keys, texts = {cell.id: key for key, cell in stored.items()}, _Texts()
    tallies = {
        keys[cell]: tally(list(map(texts.take_from, tries)))
        for part in attempts.tries_in_parts(connection, run, sorted(keys))
        for cell, tries in part.items()
        if cell in keys
    }
    beside_changes = _beside_changes(stored, tallies)
    telling = {
        key: min(counted.counted.values(), key=lambda pair: _telling_first(pair[1]))[0].attempt
        for key, counted in tallies.items()
        if counted.counted and (stored[key].role is not Role.MATRIX or key in beside_changes)
    }
    observed = attempts.load_attempts(connection, list(telling.values()))
    known = {
        key: Evidence(
            cell=cell.id,
            point=cell.point,
            has_setup=cell.setup_key is not None,
            wanted=cell.wanted,
            findings=tuple(finding for _, finding in ended),
            printed=tuple(texts.by_attempt.get(one.attempt) for one, _ in ended),
            observation=observed[telling[key]].observation if key in telling else None,
            hosts=tallies[key].hosts if key in telling else (),
        )
        for key, cell in stored.items()
        for ended in [tallies.get(key, NO_TRIES).counted.values()]
    }
    return stored, tallies, known


class _Texts:
    """What attempts printed. Without it, most findings are equal, and can be one object."""

    def __init__(self) -> None:
        self.by_attempt: dict[int, Printed] = {}
        self._last: Finding | None = None

    def take_from(self, one: Try) -> Try:
        if not (one.finding and one.finding.printed):
            return one
        self.by_attempt[one.attempt] = Printed.model_construct(_FIELDS, **vars(one.finding.printed))
        if (rest := one.finding.replace(printed=None)) != self._last:
            self._last = rest
        return replace(one, finding=self._last)


def _telling_first(finding: Finding) -> tuple[bool, bool]:
    return not finding.verdict.bad, not finding.verdict.tested


def _beside_changes(stored: Mapping[str, StoredCell], tallies: Mapping[str, Tally]) -> set[str]:
    """The repeated cells of rows that have several results. Loading every observation would be slow."""
    results: dict[int, set[tuple[Verdict, str | None]]] = defaultdict(set)
    repeated = {}
    for key, counted in tallies.items():
        cell = stored[key]
        if cell.point and cell.wanted >= CONFIRMATIONS:
            repeated[key] = row = cell.point[0]
            results[row] |= {(one.verdict, one.signature) for _, one in counted.counted.values()}
    return {key for key, row in repeated.items() if len(results[row]) > 1}
