"""The workers' routes. They are private."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from farm.coordinator.active_runs import ActiveRuns
from farm.coordinator.fleet import Fleet
from farm.coordinator.lab.worker_api import WorkerApi, take_claims, take_results
from farm.coordinator.worker_state import WorkerState
from farm.records.access import WORKER_API
from farm.records.base import Record
from farm.records.files import File, Sha256
from farm.records.messages import PROTOCOL_HEADER, SESSION_HEADER, AttemptResult, Checkup, Heartbeat, Hello
from farm.records.protocol import Claim
from farm.store.store import Store
from farm_web import errors, files
from farm_web.batcher import Batcher

router = APIRouter(include_in_schema=False)

M = TypeVar("M", bound=Record)
Endpoint = Callable[[Request], Awaitable[Record]]


def _api(request: Request) -> WorkerApi:
    session, protocol = (request.headers.get(name, "") for name in (SESSION_HEADER, PROTOCOL_HEADER))
    return WorkerApi(request.app.state.coordinator.fleet, request.state.caller.name, session, protocol)


async def _read(request: Request, kind: type[M]) -> M:
    try:
        return kind.model_validate_json(await request.body())
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


def _message(kind: type[M], handle: Callable[[WorkerApi, M], Record]) -> Endpoint:
    async def endpoint(request: Request) -> Record:
        api = _api(request)  # First, as a message of another protocol would only be called malformed.
        return await to_thread.run_sync(handle, api, await _read(request, kind))

    return endpoint


def _batched(
    kind: type[M], handle: Callable[[Sequence[tuple[WorkerState, M]]], Sequence[Record]]
) -> Endpoint:
    batcher = Batcher(handle)

    async def endpoint(request: Request) -> Record:
        worker = _api(request).state()
        return await batcher.ask((worker, await _read(request, kind)))

    return endpoint


async def _heartbeat(request: Request) -> Record:
    api = _api(request)
    orders = api.heartbeat(await _read(request, Heartbeat))
    return await to_thread.run_sync(api.confirm, orders) if orders.stop else orders


class Messages:
    """An app of its own for what workers post. FastAPI's layers would cost more than a heartbeat does."""

    def __init__(self, store: Store, active: ActiveRuns, fleet: Fleet) -> None:
        endpoints = {
            "/heartbeat": _heartbeat,
            "/claims": _batched(Claim, partial(take_claims, store, active, fleet.lease)),
            "/results": _batched(AttemptResult, partial(take_results, store, active)),
            "/hello": _message(Hello, WorkerApi.hello),
            "/goodbye": _message(Heartbeat, WorkerApi.goodbye),
            "/checkups": _message(Checkup, WorkerApi.checkup),
        }
        self._endpoints = {WORKER_API + path: one for path, one in endpoints.items()}

    def takes(self, scope: Scope) -> bool:
        return scope.get("method") == "POST" and scope["path"] in self._endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            answer = await self._endpoints[scope["path"]](request)
            response = Response(answer.model_dump_json(), media_type="application/json")
        except errors.ANSWERED as error:
            response = await errors.answer(request, error)
        await response(scope, receive, send)


@router.get(WORKER_API + "/attempts/{attempt}/files/{sha256}")
def download(request: Request, attempt: int, sha256: Sha256) -> Response:
    _api(request).allow_download(attempt, sha256)
    return files.download(request, sha256)


@router.put(WORKER_API + "/attempts/{attempt}/files/{sha256}")
def upload(request: Request, attempt: int, sha256: Sha256) -> File:
    _api(request).allow_upload(attempt)
    return files.upload(request, sha256)
