"""HTTP to the coordinator at FARM_URL, for workers and commands alike."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
from pydantic import ValidationError

from farm.records.access import LARGEST_FILE, Problem, TooLargeError
from farm.records.errors import FarmError, InputError, LabError
from farm.records.settings import Settings

_CHUNK = 1 << 20
_ERRORS: dict[int, type[InputError]] = {kind.http_status: kind for kind in InputError.__subclasses__()}


class Client:
    """Raises the error that the coordinator raised, or LabError if asking again might help."""

    def __init__(self, settings: Settings, *, timeout: float, headers: Mapping[str, str] = {}) -> None:
        try:
            url = httpx.URL(settings.url or "")
            if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
                raise httpx.InvalidURL("")
        except httpx.InvalidURL as error:
            raise InputError("FARM_URL must name a coordinator, such as https://farm.example.org") from error
        if settings.token:
            if not (settings.token.isascii() and settings.token.isprintable()):
                raise InputError("FARM_TOKEN is not a token. Set it to what `farm token create` printed.")
            headers = {**headers, "Authorization": f"Bearer {settings.token}"}
        self.url = str(url.copy_with(userinfo=b""))
        self._http = httpx.Client(
            base_url=self.url,
            headers=headers,
            timeout=httpx.Timeout(timeout, connect=5),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
            verify=url.scheme == "https",  # Loading the certificates takes longer than most requests.
        )

    def call(self, verb: str, path: str, body: str | bytes | None = None, **query: Any) -> bytes:
        """Sends JSON and returns JSON."""
        headers = {"Content-Type": "application/json"}
        with self._request(verb, path, content=body, params=query, headers=headers) as response:
            if response.headers.get("Content-Type") != "application/json":
                raise self._stranger(response)
            return response.read()

    def upload(self, path: str, source: Path) -> None:
        size = source.stat().st_size
        if size > LARGEST_FILE:  # The coordinator's refusal would be read only once all was sent.
            raise TooLargeError(f"{source.name} is over the limit of {LARGEST_FILE >> 30} GiB for a file.")
        with source.open("rb") as stream:
            chunks = iter(lambda: stream.read(_CHUNK), b"")
            with self._request(
                "PUT", path, content=chunks, headers={"Content-Length": str(size)}
            ) as response:
                response.read()

    def download(self, path: str, to: Path) -> None:
        with self._request("GET", path) as response, to.open("wb") as stream:
            stream.writelines(response.iter_bytes())

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _request(self, verb: str, path: str, **details: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(verb, path, **details) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.RequestError as error:
            raise LabError(
                f"cannot reach the coordinator at {self.url}: {str(error).rstrip('.') or 'no answer'}. "
                "Check FARM_URL, and that `farm serve` is running there."
            ) from error

    def _refusal(self, response: httpx.Response) -> FarmError:
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:
            return self._stranger(response)
        kind = _ERRORS.get(response.status_code, InputError) if response.is_client_error else LabError
        return kind(problem.error, problem.place)

    def _stranger(self, response: httpx.Response) -> LabError:
        return LabError(
            f"{self.url} answered {response.status_code} {response.reason_phrase}, and not as a farm does. "
            "Check FARM_URL, and any proxy in between."
        )
