"""What every page is made with: its templates, its addresses and its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.history import catch_up
from farm.report.grid import VERDICT_LOOKS
from farm.report.html import environment
from farm.store.tables import now
from farm_web.pages import assets

T = TypeVar("T")

_UNITS = ((86400, "d"), (3600, "h"), (60, "min"))


async def _coordinator(request: Request) -> Coordinator:
    coordinator: Coordinator = request.app.state.coordinator
    return coordinator


ServedFarm = Annotated[Coordinator, Depends(_coordinator)]


def _with_history(request: Request, farm: ServedFarm) -> Coordinator:
    request.state.behind = not catch_up(farm.store)
    return farm


FarmWithHistory = Annotated[Coordinator, Depends(_with_history)]
"""For pages that span runs, so that they include one that has just ended."""
Words = Annotated[str, Query(pattern=r"^[^\x00]*$")]
PageNumber = Annotated[int, Query(ge=1)]


@dataclass(frozen=True, slots=True)
class Paged(Generic[T]):
    items: Sequence[T]
    number: int
    first: int
    total: int


def paged(items: Sequence[T], number: int, size: int) -> Paged[T]:
    """A page past the end is the last one: a live list can shrink under its reader."""
    number = max(1, min(number, -(-len(items) // size)))
    start = (number - 1) * size
    return Paged(items[start : start + size], number, start + 1, len(items))


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    def here(**changed: object) -> str:
        """This page's address, with other parameters. None removes one."""
        parameters = {**request.query_params, **changed}
        return "?" + urlencode({name: value for name, value in parameters.items() if value is not None})

    page = _templates().get_template(template)
    caller, behind = request.state.caller, getattr(request.state, "behind", False)
    return HTMLResponse(page.render(user=caller, behind=behind, here=here, **values), status)


def go_on(request: Request, address: str, warnings: Sequence[str]) -> Response:
    """Leads to the address. Any warnings are shown first."""
    if warnings:
        return render(request, "warnings.html", address=address, warnings=warnings)
    return RedirectResponse(address, 303)


def job_address(job: str) -> str:
    # In the query, because a name may be ".." or hold a slash.
    return f"/history?{urlencode({'job': job})}"


def relative(moment: datetime) -> str:
    """`5 min ago`, `in 3 h`."""
    seconds = (now() - moment).total_seconds()
    for size, unit in _UNITS:
        if count := int(abs(seconds) // size):
            return f"{count} {unit} ago" if seconds > 0 else f"in {count} {unit}"
    return "just now"


@cache
def _templates() -> Environment:
    jinja = environment(PackageLoader("farm_web.pages"))
    jinja.auto_reload = False
    jinja.filters.update(job_address=job_address, relative=relative)
    jinja.globals.update(static=assets.address, verdict_looks=VERDICT_LOOKS, cell_address="/cells/{}".format)
    return jinja
