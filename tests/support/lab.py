"""`farm serve` and `farm worker` as real processes."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.services import Service, free_port

FARM = (sys.executable, "-m", "farm")


def run_farm(*words, prefix=(), **variables) -> subprocess.CompletedProcess:
    command = [*prefix, *FARM, *map(str, words)]
    return subprocess.run(command, env=environment(variables), capture_output=True, text=True, timeout=3000)


def environment(variables) -> dict[str, str]:
    return os.environ | {name: str(value) for name, value in variables.items()}


class Server(Service):
    """`farm serve` on a free port. Keywords in capitals are environment variables."""

    def __init__(self, home: Path, *options, address="127.0.0.1", prefix=(), **variables):
        home.mkdir(parents=True, exist_ok=True)
        port = free_port()
        self.url = f"http://{address}:{port}"
        self.variables = {"FARM_HOME": home, **variables}
        command = [*prefix, *FARM, "serve", "--host", address, "--port", port, *options]
        super().__init__(command, home / "serve.log", env=environment(self.variables))

    def start(self):
        return super().start().wait_for("Serving on")

    def token(self, name: str, role: str) -> str:
        made = run_farm("token", "create", name, "--role", role, **self.variables)
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()


@contextmanager
def serving(home: Path, *options, **variables) -> Iterator[Server]:
    """`with serving(settings.home) as server:` gives `server.url`."""
    with closing(Server(home, *options, **variables)) as server:
        yield server.start()
