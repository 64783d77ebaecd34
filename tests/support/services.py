"""Real Redis and PostgreSQL servers, private to a test. Import the fixtures where they are used."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import psycopg
import pytest


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what: str = "a condition", seconds: float = 120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value


class Service:
    """A process that can be killed and started again, with its output in a file."""

    def __init__(self, command, log: Path, **options):
        self.command = [str(word) for word in command]
        self.log = log
        self.options = options
        self.process = None

    def start(self):
        self._logged = self.log.stat().st_size if self.log.exists() else 0
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
        return self

    def output(self) -> str:
        """Since it was last started."""
        return self.log.read_bytes()[self._logged :].decode(errors="replace")

    def wait_for(self, text: str):
        wait_until(lambda: text in self.output() or self.process.poll() is not None, f"{text} in {self.log}")
        assert text in self.output(), self.output()
        return self

    def stop(self, how=signal.SIGTERM) -> int:
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def close(self) -> None:
        if self.process:
            self.stop()


class Redis(Service):
    def __init__(self, folder: Path, address="127.0.0.1", prefix=()):
        self.port, password = free_port(), secrets.token_hex(8)
        self.url = f"redis://:{password}@{address}:{self.port}/0"
        options = ["--bind", address, "--port", self.port, "--requirepass", password, "--save", ""]
        super().__init__([*prefix, "redis-server", *options], folder / "redis.log", cwd=folder)

    def start(self):
        return super().start().wait_for("Ready to accept connections")


class Postgres(Service):
    """It listens on a socket in its own folder, so that a process in any network namespace can reach it."""

    def __init__(self, durable=False):
        # PostgreSQL refuses to run as root, and nobody else can enter pytest's folders.
        self.folder = Path(tempfile.mkdtemp(prefix="farm-pg-"))
        options = {"cwd": self.folder}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        data = self.folder / "data"
        initdb = [postgres_program("initdb"), "-D", data, "-U", "farm", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync", "--no-locale"], check=True, capture_output=True, **options)
        command = [postgres_program("postgres"), "-D", data, "-k", self.folder, "-h", ""]
        super().__init__(command if durable else [*command, "-F"], self.folder / "log", **options)

    def start(self):
        return super().start().wait_for("ready to accept connections")

    def stop(self, how=signal.SIGINT) -> int:
        return super().stop(how)

    def new_database(self) -> str:
        name = f"farm_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def close(self) -> None:
        super().close()
        shutil.rmtree(self.folder)

    def _url(self, database: str) -> str:
        return f"postgresql://farm@/{database}?host={self.folder}"


def postgres_program(name: str) -> str:
    """Debian keeps the server's programs off PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, "these tests need PostgreSQL: apt-get install postgresql"
    return str(found)


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server.start()


@pytest.fixture
def postgres_url(postgres) -> str:
    """An empty database. A test module imports this fixture and `postgres`."""
    return postgres.new_database()
