"""The workers' routes. They are private."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.routing import Route

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.lab.intake import take_claims, take_results
from farm.coordinator.lab.members import Member
from farm.coordinator.lab.worker_api import Desk
from farm.records.access import WORKER_API
from farm.records.base import Record
from farm.records.files import File, Sha256
from farm.records.messages import PROTOCOL_HEADER, SESSION_HEADER, AttemptResult, Checkup, Heartbeat, Hello
from farm.records.protocol import Claim
from farm_web import files
from farm_web.batching import Batcher

router = APIRouter(include_in_schema=False)

M = TypeVar("M", bound=Record)
Endpoint = Callable[[Request], Awaitable[Response]]


def _desk(request: Request) -> Desk:
    session, protocol = (request.headers.get(name, "") for name in (SESSION_HEADER, PROTOCOL_HEADER))
    return Desk(request.app.state.coordinator, request.state.caller.name, session, protocol)


async def _read(request: Request, kind: type[M]) -> M:
    try:
        return kind.model_validate_json(await request.body())
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


def _reply(answer: Record) -> Response:
    return Response(answer.model_dump_json(), media_type="application/json")


def _message(kind: type[M], handle: Callable[[Desk, M], Record]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        desk = _desk(request)  # First, as a message of another protocol would only be called malformed.
        return _reply(await to_thread.run_sync(handle, desk, await _read(request, kind)))

    return endpoint


def _batched(kind: type[M], handle: Callable[[Sequence[tuple[Member, M]]], Sequence[Record]]) -> Endpoint:
    batcher = Batcher(handle)

    async def endpoint(request: Request) -> Response:
        member = _desk(request).member()
        return _reply(await batcher.ask((member, await _read(request, kind))))

    return endpoint


async def _heartbeat(request: Request) -> Response:
    desk = _desk(request)
    orders = desk.heartbeat(await _read(request, Heartbeat))
    return _reply(await to_thread.run_sync(desk.confirm, orders) if orders.stop else orders)


def message_routes(coordinator: Coordinator) -> list[Route]:
    """Plain routes, to go before all others: FastAPI's matching would cost more than a heartbeat does."""
    endpoints = {
        "/heartbeat": _heartbeat,
        "/claims": _batched(Claim, partial(take_claims, coordinator)),
        "/results": _batched(AttemptResult, partial(take_results, coordinator)),
        "/hello": _message(Hello, Desk.hello),
        "/goodbye": _message(Heartbeat, Desk.goodbye),
        "/checkups": _message(Checkup, Desk.checkup),
    }
    return [Route(WORKER_API + path, one, methods=["POST"]) for path, one in endpoints.items()]


@router.get(WORKER_API + "/attempts/{attempt}/files/{sha256}")
def download(request: Request, attempt: int, sha256: Sha256) -> Response:
    _desk(request).allow_download(attempt, sha256)
    return files.download(request, sha256)


@router.put(WORKER_API + "/attempts/{attempt}/files/{sha256}")
def upload(request: Request, attempt: int, sha256: Sha256) -> File:
    _desk(request).allow_upload(attempt)
    return files.upload(request, sha256)
