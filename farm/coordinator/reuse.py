"""Finds attempts of earlier runs that can stand in for the ones a run needs."""

from collections.abc import Sequence

from sqlalchemy import Connection

from farm.coordinator.attempts import judge
from farm.records.observation import OBSERVATION_VERSION
from farm.records.runs import Run
from farm.records.setup import Setup
from farm.records.verdicts import Finding, Verdict
from farm.store import attempts, cells
from farm.store.attempts import StoredAttempt
from farm.store.database import batches
from farm.store.files import Files
from farm.store.queue import Needed

_MOST_COMPARED = 12
_SETUPS_AT_ONCE = 100


def find_reusable(
    connection: Connection, files: Files, run: Run, needed: Sequence[Needed]
) -> dict[Needed, tuple[int, Finding]]:
    """An earlier attempt and its finding under this run's criteria, for each need that has one."""
    if run.fresh:
        return {}
    earlier = attempts.reusable_attempts(connection, list({one.setup_key for one in needed}), run.id)
    usable = {}
    for keys in batches(list(earlier), _SETUPS_AT_ONCE):
        ids = {key: sorted(earlier[key][:_MOST_COMPARED]) for key in keys}
        setups = cells.load_setups(connection, keys)
        stored = attempts.load_attempts(connection, [id for own in ids.values() for id in own])
        for key in keys:
            usable[key] = _usable(connection, files, run, setups[key], [stored[id] for id in ids[key]])
    return {one: found for one in needed if (found := usable.get(one.setup_key, {}).get(one.ordinal))}


def _usable(
    connection: Connection, files: Files, run: Run, setup: Setup, oldest_first: list[StoredAttempt]
) -> dict[int, tuple[int, Finding]]:
    """The newest attempt of each ordinal, or none at all if the setup has proved flaky."""
    newest = {}
    verdicts = set()
    for stored in oldest_first:
        seen = stored.observation
        if seen is None or seen.version != OBSERVATION_VERSION:
            continue
        kept = all(files.renew(file.sha256) for file in seen.files)
        # One whose files were pruned cannot stand in, but it can still show that the setup is flaky.
        finding = judge(files, run, setup, seen) or attempts.load_finding(connection, stored.cell, stored.id)
        if finding and finding.verdict is not Verdict.ERROR:
            verdicts.add(finding.verdict)
            if kept and not (finding.verdict.bad and _passed_at_first(connection, stored)):
                newest[stored.ordinal] = (stored.id, finding)
    return newest if len(verdicts) == 1 else {}


def _passed_at_first(connection: Connection, stored: StoredAttempt) -> bool:
    """Its worker then did not check the environment for damage, as it does before a failure counts."""
    first = attempts.load_finding(connection, stored.cell, stored.id)
    return first is not None and first.verdict.good
