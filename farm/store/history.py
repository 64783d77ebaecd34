"""Results, news and sightings. Each query is bounded by a job, a version or a limit."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, case, delete, func, or_, select, text, tuple_, update

from farm.records.history import Count, News, SignatureHistory, SignatureSighting, VersionResult
from farm.records.modes import Mode
from farm.records.reasons import Code
from farm.records.verdicts import Finding, Kind, Verdict
from farm.store.cells import parse_finding
from farm.store.database import batches, distinct_values, insert_missing
from farm.store.tables import UNRECORDED, cells, news, results, runs, sightings

_parse_axes = lru_cache(maxsize=4096)(json.loads)
_BAD = [one for one in Verdict if one.bad]
_FINDING = select(cells.c.finding).where(cells.c.id == results.c.cell_id).scalar_subquery()


class FailingResult(NamedTuple):
    version: str
    axes: dict[str, str]
    mode: Mode
    earlier: bool
    run: int
    cell: int


def next_unrecorded(connection: Connection) -> int | None:
    return connection.execute(select(runs.c.id).where(text(UNRECORDED)).order_by(runs.c.id).limit(1)).scalar()


def mark_recorded(connection: Connection, run: int) -> bool:
    """False if the history has the run already, or the run has been resumed."""
    statement = update(runs).where(runs.c.id == run, text(UNRECORDED)).values(recorded=runs.c.finished)
    return connection.execute(statement).rowcount == 1


def replace_results(
    connection: Connection, old: Sequence[VersionResult], new: Sequence[VersionResult]
) -> None:
    stored, wanted = ({(one.cell, one.earlier): one for one in side} for side in (old, new))
    same = (results.c[name] == bindparam(name) for name in ("job", "version", "row", "repro"))
    if gone := [stored[key] for key in stored.keys() - wanted.keys()]:
        connection.execute(delete(results).where(*same), [_row(one) for one in gone])
    for batch in batches([one for key, one in wanted.items() if key not in stored]):
        insert_missing(connection, results, [_row(one) for one in batch])


def forget_results(connection: Connection, job: str, run: int) -> None:
    connection.execute(delete(results).where(results.c.job == job, results.c.run_id == run))


def results_of_job(
    connection: Connection, job: str, rows: Sequence[str] | None = None, versions: Sequence[str] = ()
) -> list[VersionResult]:
    """All of them, or those in some rows and versions."""
    some = () if rows is None else (results.c.row.in_(rows), results.c.version.in_(versions))
    return _results(connection, _FINDING, results.c.job == job, *some)


def rows_with_signature(connection: Connection, job: str, signature: str) -> list[VersionResult]:
    """All the results of those rows of a job in which one has this signature."""
    r = results.c
    rows = select(r.row).where(r.job == job, r.signature == signature).correlate(None)
    return _results(connection, _FINDING, r.job == job, r.row.in_(rows))


def failing_results(
    connection: Connection, failures: Collection[tuple[str, str]]
) -> dict[tuple[str, str], list[FailingResult]]:
    """Takes pairs of a job and a signature, and gives the results that have each. It reads no finding."""
    r = results.c
    query = select(r.job, r.signature, r.version, r.axes, r.mode, r.earlier, r.run_id, r.cell_id).where(
        r.job.in_({job for job, _ in failures}), r.signature.in_({signature for _, signature in failures})
    )
    found = defaultdict(list)
    for job, signature, version, axes, mode, *rest in connection.execute(query):
        found[job, signature].append(FailingResult(version, _parse_axes(axes), Mode(mode), *rest))
    return found


def results_on(connection: Connection, version: str, against: str | None = None) -> list[VersionResult]:
    """Of a good cell, which most are, the finding holds only the verdict.

    It is whole if the cell needed help, or was measured against the version `against`.
    """
    good = {one.value: Finding(verdict=one).model_dump_json() for one in Verdict if one.good}
    marks = [Code.OLD_IMPORT_HELPED.value, *([f'"against":{json.dumps(against)}'] if against else [])]
    plain = ~or_(*(cells.c.finding.contains(mark, autoescape=True) for mark in marks))
    short = case((plain, case(good, value=results.c.verdict, else_=cells.c.finding)), else_=cells.c.finding)
    finding = select(short).where(cells.c.id == results.c.cell_id).scalar_subquery()
    return _results(connection, finding, results.c.version == version)


def rows_of_job(connection: Connection, job: str, versions: Sequence[str]) -> dict[str, dict[str, str]]:
    """The axes of those with a result on one of these versions. Rows that have ever failed come first."""
    r = results.c
    axes, works = func.min(r.axes), func.min(case((r.verdict.in_(_BAD), 0), else_=1))
    query = select(r.row, axes).where(r.job == job, r.version.in_(versions)).group_by(r.row)
    return {row: _parse_axes(text) for row, text in connection.execute(query.order_by(works, axes))}


def known_versions(connection: Connection, job: str | None = None) -> list[str]:
    """In no useful order."""
    found = distinct_values(results.c.version, *([] if job is None else [results.c.job == job]))
    return list(connection.scalars(select(found.c.value).where(found.c.value.is_not(None))))


def count_results(connection: Connection, jobs: Sequence[str], versions: Sequence[str]) -> list[Count]:
    r = results.c
    windows = r.axes.contains('"os": "windows"').label("windows")
    alike = (r.version, r.job, r.earlier, r.verdict, r.mode, windows)
    query = select(*alike, func.count(), func.min(r.cell_id)).where(r.version.in_(versions), r.job.in_(jobs))
    found = connection.execute(query.group_by(*alike))
    return [
        Count(job, version, Verdict(verdict), Mode(mode), rows, cell, earlier, bool(on_windows))
        for version, job, earlier, verdict, mode, on_windows, rows, cell in found
    ]


def size_of_job(connection: Connection, job: str) -> int:
    """How many results it has."""
    return connection.execute(select(func.count()).where(results.c.job == job)).scalar_one()


def versions_with(connection: Connection, signature: str) -> list[str]:
    query = select(results.c.version).where(results.c.signature == signature).distinct()
    return list(connection.scalars(query))


def add_news(connection: Connection, new: Iterable[News]) -> None:
    """A change that has been told before is dropped."""
    rows = [{"key": one.key, "job": one.job, "type": one.type, "news": one.model_dump_json()} for one in new]
    insert_missing(connection, news, rows)


def count_news(connection: Connection, job: str | None = None) -> int:
    query = select(func.count()).select_from(news)
    return connection.execute(query if job is None else query.where(news.c.job == job)).scalar_one()


def latest_news(connection: Connection, limit: int, job: str | None = None, skip: int = 0) -> list[News]:
    query = select(news.c.news).order_by(news.c.id.desc()).limit(limit).offset(skip)
    found = connection.scalars(query if job is None else query.where(news.c.job == job))
    return [News.model_validate_json(one) for one in found]


def replace_sightings(connection: Connection, run: int, new: Iterable[SignatureSighting]) -> None:
    connection.execute(delete(sightings).where(sightings.c.run_id == run))
    rows = [
        {
            "run_id": run,
            "signature": one.signature,
            "job": one.job,
            "words": "\n".join(one.messages).casefold(),
            "sighting": one.model_dump_json(),
        }
        for one in new
    ]
    insert_missing(connection, sightings, rows)


def signature_histories(connection: Connection, signature: str, limit: int) -> list[SignatureHistory]:
    """One for each job, the latest first."""
    return _histories(connection, sightings.c.signature == signature, limit)


def first_sighting(connection: Connection, signature: str) -> SignatureSighting | None:
    s = sightings.c
    found = connection.scalar(select(s.sighting).where(s.signature == signature).order_by(s.run_id).limit(1))
    return None if found is None else SignatureSighting.model_validate_json(found)


def search_histories(connection: Connection, words: str, limit: int) -> list[SignatureHistory]:
    """Those whose message holds these words, in any letter case, or whose signature they are."""
    s = sightings.c
    return _histories(
        connection, or_(s.words.contains(words.casefold(), autoescape=True), s.signature == words), limit
    )


def crash_histories(connection: Connection, names: Sequence[str], limit: int) -> list[SignatureHistory]:
    """The crashes whose message starts with one of these names, such as SIGSEGV."""
    named = (sightings.c.words.startswith(name.casefold(), autoescape=True) for name in names)
    return [one for one in _histories(connection, or_(*named), limit) if one.last.kind == Kind.CRASH]


def _histories(connection: Connection, which: Any, limit: int) -> list[SignatureHistory]:
    s = sightings.c
    last = func.max(s.run_id)
    query = select(s.signature, func.min(s.run_id), last, func.count()).where(which)
    spans = connection.execute(
        query.group_by(s.signature, s.job).order_by(last.desc(), s.signature).limit(limit)
    ).all()
    ends = {(run, signature) for signature, *its_runs, _ in spans for run in its_runs}
    wanted = (s.run_id.in_({run for run, _ in ends}), tuple_(s.run_id, s.signature).in_(ends))
    found = map(SignatureSighting.model_validate_json, connection.scalars(select(s.sighting).where(*wanted)))
    seen = {(one.run, one.signature): one for one in found}
    return [
        SignatureHistory(seen[first, name], seen[last, name], count) for name, first, last, count in spans
    ]


def _results(connection: Connection, finding: Any, *which: Any) -> list[VersionResult]:
    r = results.c
    query = select(r.job, r.version, r.row, r.axes, r.repro, r.lane, r.mode, r.run_id, r.cell_id)
    rows = connection.execute(query.add_columns(finding, r.earlier).where(*which))
    return [
        VersionResult._make(
            (*place, _parse_axes(axes), repro, lane, Mode(mode), run, cell, parse_finding(text), old)
        )
        for *place, axes, repro, lane, mode, run, cell, text, old in rows
    ]


def _row(result: VersionResult) -> dict[str, Any]:
    same = ("job", "version", "row", "repro", "earlier", "lane", "mode")
    return {name: getattr(result, name) for name in same} | {
        "verdict": result.finding.verdict,
        "signature": result.finding.signature,
        "run_id": result.run,
        "cell_id": result.cell,
        "axes": json.dumps(result.axes),
    }
