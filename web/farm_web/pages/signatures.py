"""Where a failure has been seen, and the search for one by its text."""

from fastapi import APIRouter, Request, Response

from farm.coordinator.operations.triage import match
from farm.records.matches import Pasted
from farm.report.text import one_line
from farm.store import history, overview
from farm_web.pages.page import FarmWithHistory, Words, render
from farm_web.pages.versions import in_order

router = APIRouter()

_MOST = 50
_FEW = 5


@router.get("/signatures/{signature}")
def signature_page(request: Request, farm: FarmWithHistory, signature: str) -> Response:
    signature = one_line(signature, 100)
    with farm.store.read() as connection:
        histories = history.signature_histories(connection, signature, _MOST)
        first = history.first_sighting(connection, signature)
        versions = in_order(history.versions_with(connection, signature))
    values = {
        "signature": signature,
        "histories": histories,
        "first": first,
        "versions": versions,
        "most": _MOST,
    }
    return render(request, "signature.html", 200 if first else 404, **values)


@router.get("/search")
def search_page(request: Request, farm: FarmWithHistory, q: Words = "") -> Response:
    words = one_line(q)
    with farm.store.read() as connection:
        histories = history.search_histories(connection, words, _MOST) if words else []
        jobs = [job for job in overview.job_names(connection) if words and words.casefold() in job.casefold()]
    # Words that many different failures hold name none of them, and matching them all would be slow.
    particular = words and len({one.last.signature for one in histories}) <= _FEW
    matches = match(farm, Pasted(text=q)).matches if particular else ()
    return render(
        request, "search.html", q=q, histories=histories, jobs=jobs[:_MOST], matches=matches, most=_MOST
    )
