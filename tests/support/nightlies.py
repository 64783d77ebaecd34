"""A nightly index that gains a build when told to, and a receiver of notifications. Both are on loopback."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from farm.records.settings import Settings
from tests.support.indexes import Index, make_nightly, serve_index
from tests.support.jobs import JOBS

SCATTER = JOBS / "cpu-scatter-update-scalar-index" / "job.yaml"
GOOD, BAD = "2024.2.0", "2024.3.0"
"""The releases on the two sides of that job's regression."""


@dataclass
class Nightlies:
    index: Index
    settings: Settings

    def publish(self, real, day, series="2099.1.0"):
        """Gives the version. The same arguments make the same wheel, so its environment is built once."""
        version = f"{series}.dev209901{day:02}"
        make_nightly(self.index.folder, real, version, self.settings)
        return version


@pytest.fixture
def nightlies(settings, tmp_path, monkeypatch):
    with serve_index(tmp_path / "nightlies") as index:
        monkeypatch.setenv("FARM_NIGHTLY_INDEX", index.url)
        yield Nightlies(index, settings)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.down:
            self.server.messages.append(message)
        self.send_response(503 if self.server.down else 200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver(settings, monkeypatch):
    """FARM_NOTIFY names it. It has `messages`, and refuses them while `down`."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.messages, server.down = [], False
        monkeypatch.setenv("FARM_NOTIFY", f"json://127.0.0.1:{server.server_port}/s3cret")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
