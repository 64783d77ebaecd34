"""What every request passes through, whichever route or page it is for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from farm.records.access import (
    LARGEST_FILE,
    WORKER_API,
    ForbiddenError,
    Token,
    TokenRole,
    TooLargeError,
    UnknownCallerError,
)
from farm.records.errors import FarmError
from farm_web import errors
from farm_web.auth import LOGIN_COOKIE, Credentials
from farm_web.owner import Owner
from farm_web.policy import READS, ServerAddress

LARGEST_BODY = 16 * 2**20
_LARGEST_LOGIN = 16 * 2**10

_TAKE_FILES = ("/submit", "/submit/report", "/import")
_OPEN = ("/login", "/logout", "/healthz")
_OPEN_FOLDER = "/static/"
"""The login page's styles and scripts, which are the same in every farm."""
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
"""A route may set its own."""
_RAW_HEADERS = Headers(_HEADERS).raw


@dataclass
class Guard:
    app: ASGIApp
    address: ServerAddress
    credentials: Credentials
    owner: Owner | None
    for_browsers: bool = True
    """Without it, only refusals get the headers that protect a browser."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = Request(scope)
        request.state.caller = None
        # Starlette's own mapping searches a list for each name. Of two with one name, the first counts.
        headers = dict(reversed(request.headers.items()))
        try:
            self._check_origin(request, headers)
            request.state.caller = await self._admit(request, headers)
            receive = _limited(request, headers, receive)
        except FarmError as error:
            return await (await _refusal(request, error))(scope, receive, _with_headers(send))
        return await self.app(scope, receive, _with_headers(send) if self.for_browsers else send)

    def _check_origin(self, request: Request, headers: Mapping[str, str]) -> None:
        if not self.address.answers_to(headers.get("host", "")):
            raise ForbiddenError(
                "this farm does not answer to that host name. Behind a proxy, set FARM_PUBLIC_URL for it."
            )
        if request.method not in READS and self.address.is_cross_site(headers):
            raise ForbiddenError("another site's page cannot change anything here.")

    async def _admit(self, request: Request, headers: Mapping[str, str]) -> Token | None:
        path = request.scope["path"]
        if path in _OPEN or path.startswith(_OPEN_FOLDER):
            return None
        role = TokenRole.WORKER if path.startswith(f"{WORKER_API}/") else TokenRole.USER
        if caller := await self._identify(request, headers.get("authorization", "")):
            if caller.role is not role:
                raise ForbiddenError(
                    f"this takes a {role}'s token, and that of {caller.name} is a {caller.role}'s. "
                    f"`farm token create NAME --role {role}` makes one."
                )
            return caller
        if role is TokenRole.USER and self.address.is_local(headers) and await self._is_owner(request):
            return None
        raise UnknownCallerError(
            f"this takes a token. Make one on the coordinator with `farm token create NAME --role {role}`, "
            "and set FARM_TOKEN to it, or log in with it."
        )

    async def _is_owner(self, request: Request) -> bool:
        if self.owner is None:
            return True
        client, server = request.scope.get("client"), request.scope.get("server")
        return client is not None and server is not None and await self.owner.is_at(client, server)

    async def _identify(self, request: Request, authorization: str) -> Token | None:
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() == "bearer":
            return await self.credentials.of_token(secret.strip())
        cookie = request.cookies.get(LOGIN_COOKIE)
        return await self.credentials.of_login(cookie) if cookie else None


async def _refusal(request: Request, error: FarmError) -> Response:
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    in_a_browser = "text/html" in request.headers.get("accept", "") and not path.startswith("/api/")
    if isinstance(error, UnknownCallerError) and in_a_browser:
        asked = {"next": f"{path}?{query}".removesuffix("?")}
        if request.method not in READS:
            came_from = re.sub(r"^https?://[^/]*", "", request.headers.get("referer", "/"))
            asked = {"next": came_from, "unsent": "true"}
        return RedirectResponse(f"/login?{urlencode(asked)}", 303)
    return await errors.answer(request, error)


def _limited(request: Request, headers: Mapping[str, str], receive: Receive) -> Receive:
    """Only files are PUT or sent with the forms that submit and import, and they go straight to disk."""
    path = request.scope["path"]
    is_file = (request.method == "PUT" and "/files/" in path) or path in _TAKE_FILES
    limit = _LARGEST_LOGIN if path in _OPEN else LARGEST_FILE if is_file else LARGEST_BODY
    size = 0

    def check(size: int) -> None:
        if size > limit:
            raise TooLargeError(
                f"the {'file' if is_file else 'request'} is over the limit of {limit:,} bytes."
            )

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        check(size)
        return message

    check(int(headers.get("content-length", 0)))
    return counting


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            own = {name for name, _ in message["headers"]}
            message["headers"] = [*message["headers"], *(one for one in _RAW_HEADERS if one[0] not in own)]
        await send(message)

    return sending
