"""`farm serve` and `farm worker` as real processes."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from farm.cli.remote import RemoteFarm
from farm.coordinator.operations import results, runs
from farm.coordinator.operations.lab import lab_status
from farm.job.read.job_file import load_job
from farm.records.access import TokenRole
from farm.records.job import Overrides
from farm.records.lab import WorkerStatus
from farm.records.report import RunReport
from farm.records.settings import Settings
from farm.records.submission import Submission
from farm.store.database import Database
from farm.store.tokens import add_token
from tests.support.command import FARM
from tests.support.services import Redis, Service, free_port, wait_until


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


class Lab(ExitStack):
    """A coordinator with Redis and a user's token. Everything that it starts ends with it."""

    def __init__(self, folder: Path, *options, address="127.0.0.1", prefix=(), **variables):
        super().__init__()
        folder.mkdir(exist_ok=True)
        self.folder, self.prefix = folder, prefix
        self.redis = self.add(Redis(folder, address, prefix))
        variables["FARM_BROKER_URL"] = self.redis.url
        self.server = self.add(
            Server(folder / "coordinator", *options, address=address, prefix=prefix, **variables)
        )
        url = variables.get("FARM_DATABASE_URL")
        self.settings = Settings(home=folder / "coordinator", cache=folder / "cache", database_url=url)
        self.database = self.add(Database(self.settings))
        self.variables = {"FARM_URL": self.server.url, "FARM_TOKEN": self.token("user", TokenRole.USER)}

    def __enter__(self):
        try:
            self.redis.start()
            self.server.start()
        except BaseException:
            self.close()
            raise
        return self

    def add(self, service):
        return self.enter_context(closing(service))

    def token(self, name: str, role=TokenRole.WORKER) -> str:
        with self.database.write() as connection:
            return add_token(connection, name, role)

    def worker(self, name: str, *options, farm=FARM, prefix=(), **variables) -> Service:
        """Started, but it may not have joined yet: see `joined`."""
        own = {"FARM_URL": self.server.url, "FARM_HOME": self.folder / name, **variables}
        own["FARM_TOKEN"] = own.get("FARM_TOKEN") or self.token(name)
        command = [*prefix, *farm, "worker", *(options or ("--device", "cpu"))]
        return self.add(Service(command, self.folder / f"{name}.log", env=environment(own))).start()

    def farm(self, *words) -> subprocess.CompletedProcess:
        return run_farm(*words, prefix=self.prefix, FARM_HOME=self.folder / "user", **self.variables)

    @cached_property
    def remote(self) -> RemoteFarm:
        client = {"url": self.server.url, "token": self.variables["FARM_TOKEN"]}
        return self.add(RemoteFarm(self.settings.model_copy(update=client)))

    def submit(self, text: str, name="job") -> int:
        path = self.folder / "jobs" / f"{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        loaded = load_job(path, Overrides(), confined=True)
        self.remote.send_files(loaded.paths)
        return self.remote.ask(runs.submit, Submission(job=loaded.job, fresh=True)).run

    def report(self, run: int, seconds=300) -> RunReport:
        """Once it has ended."""
        wait_until(lambda: self.remote.ask(runs.progress, run, 2).state.ended, f"run {run} to end", seconds)
        return self.remote.ask(results.report, run)

    def status(self, name: str) -> WorkerStatus | None:
        return next((one for one in self.remote.ask(lab_status).workers if one.host.name == name), None)


def joined(worker: Service) -> Service:
    return worker.wait_for("Joined as")
