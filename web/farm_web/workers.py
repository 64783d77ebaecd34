"""The workers' routes. They are private, and so busy that they go without FastAPI's reading of parameters."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from farm.coordinator.lab.desk import Desk
from farm.records.access import WORKER_API
from farm.records.base import Record
from farm.records.files import File, Sha256
from farm.records.messages import PROTOCOL_HEADER, SESSION_HEADER, Checkup, Heartbeat, Hello, Result
from farm_web import files

router = APIRouter(include_in_schema=False)

Endpoint = Callable[[Request], Awaitable[Response]]


def _desk(request: Request) -> Desk:
    session, protocol = (request.headers.get(name, "") for name in (SESSION_HEADER, PROTOCOL_HEADER))
    return Desk(request.app.state.coordinator, request.state.caller.name, session, protocol)


def _json(answer: Record) -> Response:
    return Response(answer.model_dump_json(), media_type="application/json")


def _message(kind: type[Record], handle: Callable[[Desk, Any], Record]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        desk = _desk(request)  # First, as a message of another protocol would only be called malformed.
        try:
            message = kind.model_validate_json(await request.body())
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
        return _json(await run_in_threadpool(handle, desk, message))

    return endpoint


def _claim(*, again: bool) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return _json(await run_in_threadpool(_desk(request).claim, request.path_params["id"], again=again))

    return endpoint


for path, endpoint in {
    "/results": _message(Result, Desk.hand_in),
    "/attempts/{id:int}/claim": _claim(again=False),
    "/heartbeat": _message(Heartbeat, Desk.heartbeat),
    "/attempts/{id:int}/claim-again": _claim(again=True),
    "/hello": _message(Hello, Desk.hello),
    "/goodbye": _message(Heartbeat, Desk.goodbye),
    "/checkups": _message(Checkup, Desk.checkup),
}.items():
    router.add_route(WORKER_API + path, endpoint, methods=["POST"], include_in_schema=False)


@router.get(WORKER_API + "/attempts/{attempt}/files/{sha256}")
def download(request: Request, attempt: int, sha256: Sha256) -> Response:
    _desk(request).allow_download(attempt, sha256)
    return files.download(request, sha256)


@router.put(WORKER_API + "/attempts/{attempt}/files/{sha256}")
def upload(request: Request, attempt: int, sha256: Sha256) -> File:
    _desk(request).allow_upload(attempt)
    return files.upload(request, sha256)
