"""Answers "have we seen this?" from the store, whose history must be up to date."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from farm.coordinator.reports import read_report
from farm.judge.known_failures import matching
from farm.records.builds import Position
from farm.records.errors import NotFoundError
from farm.records.history import VersionResult
from farm.records.matches import Match, Matches, Unfixed
from farm.records.report import Change, KnownChange, RowChange, RunReport
from farm.records.triage import WorkaroundsGoal
from farm.records.verdicts import ChangeType
from farm.report.answer.triage import SEARCHES
from farm.report.history import repro_of, results_of
from farm.report.known_changes import KnownStep, by_row, steps_of, unconfirmed
from farm.report.text import plain
from farm.store import history, runs, triage
from farm.store.triage import RunWithSignature

_MOST_MATCHES = 20
_MOST_REPORTS = 8
"""To read for one match. A change in any further run is told without its confirmation."""


def find_matches(connection: Connection, text: str) -> Matches:
    likeness = matching(plain("\n".join(text.splitlines())), triage.known_failures(connection))

    def merit(one: RunWithSignature) -> tuple[int, bool, int]:
        return likeness[one.signature], one.kind not in SEARCHES, one.run

    by_job = defaultdict(list)
    for sighting in sorted(triage.sightings(connection, likeness), key=merit, reverse=True):
        by_job[sighting.job].append(sighting)
    return Matches(matches=tuple(_match(connection, own) for own in list(by_job.values())[:_MOST_MATCHES]))


def match_in_job(connection: Connection, job: str, signature: str) -> Match | None:
    """Without workarounds. None if the job has no result with this signature on a published version."""
    searches = [
        one.run
        for one in triage.latest_searches(connection, job)
        if one.kind == "workarounds" and one.origin.signature == signature
    ]
    return _from_history(connection, job, signature, searches)


def _match(connection: Connection, sightings: Sequence[RunWithSignature]) -> Match:
    """Takes those of one job, best first."""
    job, signature = sightings[0].job, sightings[0].signature
    searches = [one.run for one in sightings if one.kind == "workarounds" and one.signature == signature]
    if not (match := _from_history(connection, job, signature, searches)):
        own = [one.run for one in sightings if one.signature == signature][:_MOST_REPORTS]
        reports = [read_report(connection, runs.load_run(connection, run)) for run in own]
        match = _in_one_run(_fullest(reports, signature), signature)
    return match.replace(workarounds=triage.workarounds_for(connection, job, signature))


def _from_history(connection: Connection, job: str, signature: str, searches: Sequence[int]) -> Match | None:
    known = history.rows_with_signature(connection, job, signature)
    for run in searches[:_MOST_REPORTS]:
        known = _filled_in(known, _read(connection, run)[1])
    rows = _rows_with(signature, known)
    return _over_all_runs(connection, rows, signature) if rows else None


def _read(connection: Connection, id: int) -> tuple[RunReport, list[VersionResult]]:
    """A search for workarounds tries the row that it starts from on other releases. Those results count."""
    report = read_report(connection, run := runs.load_run(connection, id))
    if not isinstance(run.goal, WorkaroundsGoal):
        return report, list(results_of(report, run.matrix))
    axes = run.matrix.rows[0].axes
    with suppress(NotFoundError):
        origin = runs.load_run(connection, run.goal.origin.run).matrix
        if origin.across == "openvino" and not run.imported and (rows := origin.rows_at(axes)):
            repro = repro_of(rows[0], origin)
            return report, [
                one._replace(repro=repro) for one in results_of(report, run.matrix) if one.axes == axes
            ]
    return report, []


def _filled_in(known: Sequence[VersionResult], more: Sequence[VersionResult]) -> list[VersionResult]:
    """With those of `more` that lie in a known row, on a version that it has no result for."""
    earlier = {(one.row, one.repro): one.earlier for one in known}
    taken = {(one.row, one.repro, one.version) for one in known}
    return [
        *known,
        *(
            one._replace(earlier=earlier[one.row, one.repro])
            for one in more
            if (one.row, one.repro) in earlier and (one.row, one.repro, one.version) not in taken
        ),
    ]


def _rows_with(signature: str, results: Sequence[VersionResult]) -> list[list[VersionResult]]:
    """Of the job as it is now, or else of the last revision that had the failure."""
    rows = [row for row in by_row(results).values() if any(one.finding.signature == signature for one in row)]
    rows.sort(key=lambda row: max(one.run for one in row))
    chosen = [row for row in rows if not row[0].earlier] or {row[0].row: row for row in rows}.values()
    return sorted(chosen, key=lambda row: list(row[0].axes.values()))


def _over_all_runs(connection: Connection, rows: Sequence[Sequence[VersionResult]], signature: str) -> Match:
    steps: list[KnownStep] = []
    lasts, unfixed = [], []
    for row in rows:
        lasts.append(last := [one for one in row if one.finding.signature == signature][-1])
        every = steps_of(row)
        fixes = (one for one in every if one.type is ChangeType.FIXED and one.after.finding.verdict.good)
        # The failure may have turned into another before the fix.
        fix = next((one for one in fixes if one.span[1] > Position.of(last.version)), None)
        steps += [
            one
            for one in every
            if one is fix or signature in (one.before.finding.signature, one.after.finding.signature)
        ]
        unfixed += (
            [] if fix else [Unfixed(axes=last.axes, version=last.version, run=last.run, cell=last.cell)]
        )
    newest = max(lasts, key=lambda one: (Position.of(one.version), one.run))
    steps.sort(key=lambda step: step.span[::-1])
    return Match(
        job=newest.job,
        run=newest.run,
        issue=runs.load_header(connection, newest.run).issue,
        message=newest.finding.message or "",
        signature=signature,
        cell=newest.cell,
        version=newest.version,
        across="openvino",
        changes=tuple(_changes(connection, steps, newest)),
        axes=newest.axes,
        unfixed=tuple(unfixed),
        earlier=newest.earlier,
    )


def _changes(
    connection: Connection, steps: Sequence[KnownStep], failing: VersionResult
) -> Iterator[KnownChange]:
    """Each step as a run found it, if one did. Then those to builds that the history leaves out."""
    signature, versions = failing.finding.signature or "", set(history.known_versions(connection))
    wanted = {(step.before.version, step.after.version) for step in steps}
    telling = {
        run: None
        for run, *sides in triage.changes_of(connection, failing.job)
        if tuple(sides) in wanted or not versions.issuperset(sides)
    }
    found: dict[object, KnownChange] = {}
    unpublished: dict[object, KnownChange] = {}
    for id in list(telling)[:_MOST_REPORTS]:
        report, own = _read(connection, id)
        results = {one.cell: one for one in own}
        for change in (one for row in report.rows for one in row.changes_with_axes()):
            before, after = results.get(change.before_cell), results.get(change.after_cell)
            if before and after:
                named = change.replace(before=before.version, after=after.version)
                found.setdefault(KnownStep(change.type, before, after).place, _known(named, id))
            elif report.across == "openvino" and report.kind not in SEARCHES and _concerns(change, signature):
                unpublished.setdefault((*change.axes.items(), change.after), _known(change, id))
    if any(step.place not in found for step in steps):
        latest = max(one.run for step in steps for one in (step.before, step.after))
        versions |= {build.label for build in runs.load_run(connection, latest).matrix.releases}
    yield from (found.get(step.place) or unconfirmed(step, versions) for step in steps)
    yield from unpublished.values()


def _fullest(reports: Sequence[RunReport], signature: str) -> RunReport:
    """The first, unless another has all of its failures and more changes."""

    def failures(report: RunReport) -> set[object]:
        cells = ((row, cell) for row in report.rows for cell in row.cells)
        return {(*row.axes.items(), cell.version) for row, cell in cells if cell.signature == signature}

    return max(
        (one for one in reports if failures(one) >= failures(reports[0])),
        key=lambda one: (sum(len(row.changes) for row in one.rows), len(one.columns)),
    )


def _in_one_run(report: RunReport, signature: str) -> Match:
    """For runs that the history leaves out, such as those across drivers, which cannot be joined."""
    place = report.columns.index
    lasts = [
        (row, cells[-1])
        for row in report.rows
        if (cells := [cell for cell in row.cells if cell.signature == signature])
    ]
    newest_row, newest = max(lasts, key=lambda pair: place(pair[1].version))
    return Match(
        job=report.job,
        run=report.run,
        issue=report.issue,
        message=newest.message or "",
        signature=signature,
        cell=newest.id,
        version=newest.version,
        across=report.across,
        changes=tuple(
            _known(one, report.run)
            for row, _ in lasts
            for one in row.changes_with_axes()
            if _concerns(one, signature)
        ),
        axes=newest_row.axes,
        unfixed=tuple(
            Unfixed(axes=row.axes, version=last.version, run=report.run, cell=last.id)
            for row, last in lasts
            if not any(
                one.type is ChangeType.FIXED and place(one.after) > place(last.version) for one in row.changes
            )
        ),
    )


def _concerns(change: Change, signature: str) -> bool:
    return signature in (change.before_signature, change.after_signature)


def _known(change: RowChange, run: int) -> KnownChange:
    return KnownChange(**dict(change), before_run=run, after_run=run)
