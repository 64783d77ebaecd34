"""Shows uv a job's own indexes through a server of ours, which passes on only their http(s) links.

uv follows any link on an index's page, `file:` too. Reading the page before uv does would not help,
because a server can answer each request differently.
"""

import json
import re
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from farm.packages.indexes import is_on_the_web
from farm.packages.sources import Sources
from farm.records.errors import LabError

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

LOOPBACK = "127.0.0.1"


class Screen(ThreadingHTTPServer):
    def __init__(self, sources: Sources) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.sources = sources
        # Any user of the machine can connect, and a page may hold the index's credentials.
        self.indexes = {secrets.token_hex(16): url for url in sources.job_indexes}
        self.faults: list[LabError] = []

    def in_place_of(self, indexes: Sequence[str]) -> list[str]:
        ours = {url: f"http://{LOOPBACK}:{self.server_port}/{key}/" for key, url in self.indexes.items()}
        return [ours.get(url, url) for url in indexes]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """uv hangs up on the requests that it no longer needs."""


@contextmanager
def screened(sources: Sources) -> Iterator[Screen]:
    with Screen(sources) as screen:
        threading.Thread(target=screen.serve_forever, args=(0.02,), name="screen", daemon=True).start()
        try:
            yield screen
        finally:
            screen.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Screen

    def do_GET(self) -> None:
        asked = re.fullmatch(r"/(\w+)/([\w.-]+)/", self.path)
        if asked is None or (index := self.server.indexes.get(asked[1])) is None:
            self.send_error(404)
            return
        from farm.packages.index_client import read_project

        try:
            listed = read_project(index, asked[2], self.server.sources)
            files = [_entry(file, index) for file in listed if is_on_the_web(file.url)]
        except (LabError, ValueError) as error:
            cause = error if isinstance(error, LabError) else LabError("A job's index sent a broken page.")
            self.server.faults.append(cause)
            self.send_error(424)  # uv would ask again after a 5xx, and we have done so already.
            return
        if not files:
            self.send_error(404)
            return
        body = json.dumps({"meta": {"api-version": "1.0"}, "name": asked[2], "files": files}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _entry(file: "DistributionPackage", index: str) -> dict[str, Any]:
    """A file as PEP 691 lists it. uv does not see the index's URL, so its credentials go in the link."""
    link, home = urlsplit(file.url), urlsplit(index)
    if (link.scheme, link.hostname, link.port) == (home.scheme, home.hostname, home.port):
        link = link._replace(netloc=home.netloc)
    return {
        "filename": file.filename,
        "url": link.geturl(),
        "hashes": file.digests,
        "requires-python": file.requires_python,
        "core-metadata": bool(file.has_metadata),
        "yanked": file.is_yanked,
    }
