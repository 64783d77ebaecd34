"""Where a failure has been seen, and the search for one by its text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from sqlalchemy import Connection

from farm.coordinator.matches import find_matches, match_in_job
from farm.judge.crash_names import crashes_named
from farm.records.builds import Position
from farm.records.errors import InputError
from farm.records.history import SignatureHistory, SignatureSighting
from farm.records.matches import MOST_PASTED
from farm.records.modes import Mode
from farm.report.answer.matches import match_statements
from farm.report.answer.phrases import at_column, listing, rows_label
from farm.report.history import MESSAGE_LENGTH
from farm.report.text import one_line
from farm.store import history, overview
from farm_web.pages.page import FarmWithHistory, Words, render
from farm_web.pages.versions import in_order

router = APIRouter()

_MOST = 50
_FEW = 5
_MOST_RESULTS = 1000
"""Finding the changes among this many takes about 80 ms."""
_LONGEST_ADDRESS = 4000
"""Proxies commonly refuse one of 8 kB."""


@dataclass(frozen=True, slots=True)
class Failure:
    """One signature in one job."""

    history: SignatureHistory
    joined: SignatureSighting
    """The last sighting, but with the place and the newest cell that all the job's runs show together."""
    earlier: bool = False


@router.get("/signatures/{signature}")
def signature_page(request: Request, farm: FarmWithHistory, signature: str) -> Response:
    signature = one_line(signature, 100)
    with farm.store.read() as connection:
        histories = history.signature_histories(connection, signature, _MOST)
        failures = _failures(connection, histories)
        jobs = _quick_to_read(connection, [one.last.job for one in histories[:_FEW]])
        matches = [match_in_job(connection, job, signature) for job in jobs]
        first = history.first_sighting(connection, signature)
        versions = in_order(history.versions_with(connection, signature))
    values = {
        "signature": signature,
        "failures": failures,
        "told": {one.job: list(match_statements(one)) for one in matches if one},
        "first": first,
        "versions": versions,
        "most": _MOST,
    }
    return render(request, "signature.html", 200 if first else 404, **values)


@router.get("/search")
def search_page(request: Request, farm: FarmWithHistory, q: Words = "") -> Response:
    words = one_line(q)
    with farm.store.read() as connection:
        typed = 0 < len(words) <= MESSAGE_LENGTH
        histories = history.search_histories(connection, words, _MOST) if typed else []
        jobs = [job for job in overview.job_names(connection) if typed and words.casefold() in job.casefold()]
        # Words that many different failures hold name none of them, and matching them all would be slow.
        particular = words and len({one.last.signature for one in histories}) <= _FEW
        matches = find_matches(connection, q).matches if particular else ()
        names = [] if matches else crashes_named(q)
        crashes = history.crash_histories(connection, names, _MOST) if names else []
        matched = {(one.job, one.signature) for one in matches}
        others = [one for one in histories if (one.last.job, one.last.signature) not in matched]
        by_text = _failures(connection, others)
        by_crash = _failures(connection, [one for one in crashes if one not in histories])
    return render(
        request,
        "search.html",
        q=q,
        at_column=at_column,
        jobs=jobs[:_MOST],
        matches=[(one, list(match_statements(one))) for one in matches],
        failures=by_text,
        crashes=by_crash,
        more=len(histories) == _MOST,
    )


@router.post("/search")
async def search_pasted(request: Request, farm: FarmWithHistory) -> Response:
    """A log may be too long for an address. A text that fits gets one, so that it can be shared."""
    form = await request.form(max_files=0, max_part_size=4 * MOST_PASTED)
    text = str(form.get("q", "")).replace("\x00", "")
    if len(text) > MOST_PASTED:
        raise InputError(f"a search takes {MOST_PASTED >> 20} MiB at most. Paste the end of the log.")
    if len(address := f"/search?{urlencode({'q': text})}") <= _LONGEST_ADDRESS:
        return RedirectResponse(address, 303)
    return await run_in_threadpool(search_page, request, farm, text)


def _quick_to_read(connection: Connection, jobs: Sequence[str]) -> Iterator[str]:
    room = _MOST_RESULTS
    for job in jobs:
        if (size := history.size_of_job(connection, job)) <= room:
            room -= size
            yield job


def _failures(connection: Connection, histories: Sequence[SignatureHistory]) -> list[Failure]:
    results = history.failing_results(connection, [(one.last.job, one.last.signature) for one in histories])
    return [_failure(one, results.get((one.last.job, one.last.signature), [])) for one in histories]


def _failure(seen: SignatureHistory, results: Sequence[history.FailingResult]) -> Failure:
    """Runs across drivers or packages leave no results to join. Then the last run speaks for the job."""
    if not (results := [one for one in results if not one.earlier] or results):
        return Failure(seen, seen.last)
    versions = sorted({one.version for one in results}, key=Position.of)
    newest = max((one for one in results if one.version == versions[-1]), key=lambda one: one.cell)
    rows = [dict(axes) for axes in sorted({tuple(one.axes.items()) for one in results})]
    span = f"{len(versions)} versions from {versions[0]} to {versions[-1]}"
    joined = seen.last.replace(
        where=f"in {span if versions[3:] else listing(versions)} on {rows_label(rows)}",
        run=newest.run,
        cell=newest.cell,
        mode=min({one.mode for one in results}, key=list(Mode).index),
    )
    return Failure(seen, joined, newest.earlier)
