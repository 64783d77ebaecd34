"""The Atom feed of changes."""

from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Request, Response

from farm.records.hosts import Platform
from farm.records.modes import Mode
from farm.records.npus import VIRTUAL_NPUS
from farm.report.answer.phrases import stand_in_tags
from farm.report.text import one_line
from farm.store import history
from farm.store.tables import now
from farm_web.pages.page import FarmWithHistory, Words

router = APIRouter()

_ENTRIES = 100


@router.get("/feed.atom")
def feed(request: Request, farm: FarmWithHistory, job: Words = "") -> Response:
    news = farm.store.query(history.latest_news, _ENTRIES, job or None)
    base = (farm.settings.public_url or str(request.base_url)).rstrip("/")
    own = f"{base}/feed.atom?{request.url.query}".removesuffix("?")
    root = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = max((one.found for one in news), default=now())
    _fill(root, id=own, title=f"farm: changes in {job or 'all jobs'}", updated=updated.isoformat())
    _fill(SubElement(root, "author"), name="farm")
    SubElement(root, "link", rel="self", href=one_line(own))
    SubElement(root, "link", href=f"{base}/")
    for one in news:
        entry = SubElement(root, "entry")
        noun = "NPU" if one.axes.get("device") in VIRTUAL_NPUS else "GPU"
        device = [] if one.mode is Mode.PHYSICAL else [f"{one.mode} {noun}"]
        tags = device + stand_in_tags((), one.axes.get("os") == Platform.WINDOWS)
        tag = f" ({'; '.join(tags)})" if tags else ""
        caveat = f" ({device[0]}{'' if one.mode.runs_kernels else ': compiled, not run'})" if device else ""
        _fill(
            entry,
            id=f"urn:ov-farm:change:{one.key}",
            title=f"{one.job}: {one.lead}{tag}",
            updated=one.found.isoformat(),
            summary=f"{one.lead}{one.rest}{caveat}{f': {one.cause}' if one.cause else '.'}",
        )
        SubElement(entry, "link", href=f"{base}/runs/{one.run}")
        SubElement(entry, "category", term=one.type)
    return Response(tostring(root, encoding="utf-8", xml_declaration=True), media_type="application/atom+xml")


def _fill(parent: Element, **texts: str) -> None:
    """Atom's text is plain unless it says otherwise, so readers show markup as it is."""
    for tag, text in texts.items():
        SubElement(parent, tag).text = one_line(text)
