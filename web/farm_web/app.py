"""The web app: its routers, behind one guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from anyio import to_thread
from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from farm.coordinator.coordinator import Coordinator
from farm.records.access import API
from farm_web import api, errors, files, login, workers
from farm_web.auth import Credentials
from farm_web.guard import Guard
from farm_web.owner import Owner
from farm_web.pages import routers
from farm_web.policy import ServerAddress

_THREADS = 200
"""Each command that follows a run keeps one waiting."""


class _App(FastAPI):
    messages: workers.Messages
    guarded_messages: Guard

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.messages.takes(scope):
            await self.guarded_messages({**scope, "app": self}, receive, send)
        else:
            await super().__call__(scope, receive, send)


def create_app(coordinator: Coordinator, *, loopback: bool = True, owner: Owner | None = None) -> FastAPI:
    """`loopback` says that only this machine can connect. There, `owner` tells who needs no token.

    Leave `owner` out only for an app that is on no socket, which only this process can call.

    Routes find the coordinator in `app.state.coordinator`, and the caller's Token, or None, in
    `request.state.caller`.
    """
    app = _App(
        title="farm",
        version="1",
        description="Operations tagged `private` serve the `farm` command, and may change.",
        openapi_url=f"{API}/openapi.json",
        # Both viewers load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        exception_handlers=dict.fromkeys(errors.ANSWERED, errors.answer),
    )
    app.state.coordinator = coordinator
    app.state.credentials = Credentials(coordinator.store.database)
    app.state.address = ServerAddress.at(coordinator.settings.public_url, loopback=loopback)
    for router in (workers.router, files.router, api.operations_router(coordinator)):
        app.include_router(router, responses=errors.PROBLEMS)
    for router in (api.health_router, login.router, routers.router):
        app.include_router(router)
    guarded = partial(Guard, address=app.state.address, credentials=app.state.credentials, owner=owner)
    app.add_middleware(guarded)
    app.messages = workers.Messages(coordinator.store, coordinator.active, coordinator.fleet)
    app.guarded_messages = guarded(app.messages, for_browsers=False)
    return app


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = _THREADS
    yield
