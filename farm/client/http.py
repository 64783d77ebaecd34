"""HTTP to the coordinator at FARM_URL, for workers and commands alike."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import requests
import tenacity
from pydantic import ValidationError
from urllib3.util import parse_url

from farm.records.access import LARGEST_FILE, Problem, TooLargeError
from farm.records.errors import FarmError, InputError, LabError, innermost
from farm.records.settings import Settings

_CHUNK = 1 << 20
_CONNECT_SECONDS = 5
_IDLE_CONNECTIONS = 256
_ERRORS: dict[int, type[InputError]] = {kind.http_status: kind for kind in InputError.__subclasses__()}


def retrying(seconds: float, stop: Event | None = None) -> tenacity.Retrying:
    """Repeats a call while it raises LabError, until the time is up or `stop` is set."""
    stop = stop or Event()
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(LabError),
        wait=tenacity.wait_exponential(multiplier=0.05, max=2),
        stop=tenacity.stop_after_delay(seconds) | tenacity.stop_when_event_set(stop),
        sleep=tenacity.sleep_using_event(stop),
        reraise=True,
    )


class Client:
    """Raises the error that the coordinator raised, or LabError if asking again might help."""

    def __init__(self, settings: Settings, *, timeout: float, headers: Mapping[str, str] = {}) -> None:
        try:
            url = parse_url(settings.url or "")
            if url.scheme not in ("http", "https") or not url.host:
                raise ValueError
        except ValueError as error:
            raise InputError("FARM_URL must name a coordinator, such as https://farm.example.org") from error
        if settings.token:
            if not (settings.token.isascii() and settings.token.isprintable()):
                raise InputError("FARM_TOKEN is not a token. Set it to what `farm token create` printed.")
            headers = {**headers, "Authorization": f"Bearer {settings.token}"}
        self.url = url._replace(auth=None).url.rstrip("/")
        self._timeout = (_CONNECT_SECONDS, timeout)
        self._session = session = requests.Session()
        session.mount(f"{url.scheme}://", requests.adapters.HTTPAdapter(pool_maxsize=_IDLE_CONNECTIONS))
        session.headers.update(headers)
        session.trust_env = False  # Otherwise a login in .netrc would replace the token.
        session.proxies = requests.utils.get_environ_proxies(self.url)
        session.verify = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR") or True
        if url.scheme == "https" and session.verify is not True and not os.path.exists(session.verify):
            raise InputError(f"{session.verify} does not exist. Correct SSL_CERT_FILE or SSL_CERT_DIR.")

    def call(self, verb: str, path: str, body: bytes | None = None, **query: Any) -> bytes:
        """Sends JSON and returns JSON."""
        headers = {"Content-Type": "application/json"}
        with self._request(verb, path, data=body, params=query, headers=headers) as response:
            if response.headers.get("Content-Type") != "application/json":
                raise self._not_a_farm(response)
            return response.content

    def upload(self, path: str, source: Path) -> None:
        if source.stat().st_size > LARGEST_FILE:  # The refusal would be read only once all was sent.
            raise TooLargeError(f"{source.name} is over the limit of {LARGEST_FILE >> 30} GiB for a file.")
        # requests gives no Content-Length to an empty stream.
        with (
            source.open("rb") as stream,
            self._request("PUT", path, data=stream.peek(1) and stream) as answer,
        ):
            answer.raw.drain_conn()

    def download(self, path: str, to: Path) -> None:
        with self._request("GET", path) as response, to.open("wb") as stream:
            stream.writelines(response.iter_content(_CHUNK))

    def close(self) -> None:
        self._session.close()

    @contextmanager
    def _request(self, verb: str, path: str, **details: Any) -> Iterator[requests.Response]:
        try:
            with self._session.request(
                verb, self.url + path, stream=True, allow_redirects=False, timeout=self._timeout, **details
            ) as response:
                if response.status_code >= 300:
                    raise self._refusal(response)
                yield response
        except requests.RequestException as error:
            raise LabError(
                f"cannot reach the coordinator at {self.url}: {innermost(error).rstrip('.')}. "
                "Check FARM_URL, and that `farm serve` is running there."
            ) from error

    def _refusal(self, response: requests.Response) -> FarmError:
        try:
            problem = Problem.model_validate_json(response.content)
        except ValidationError:
            return self._not_a_farm(response)
        kind = _ERRORS.get(response.status_code, InputError) if response.status_code // 100 == 4 else LabError
        return kind(problem.error, problem.place)

    def _not_a_farm(self, response: requests.Response) -> LabError:
        return LabError(
            f"{self.url} answered {response.status_code} {response.reason}, and not as a farm does. "
            "Check FARM_URL, and any proxy in between."
        )
