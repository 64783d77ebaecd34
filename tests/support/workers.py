"""A real worker, with a coordinator that is only a dict."""

import itertools
import shutil
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from farm.records.builds import Build, Channel, Environment, Wheel
from farm.records.files import describe_file
from farm.records.hosts import Host
from farm.records.protocol import Work
from farm.records.setup import ScriptRepro, Setup
from farm_worker.worker import Worker
from tests.support.indexes import make_wheel
from tests.support.jobs import CPU

FORKED = "'farm_forkserver' in open('/proc/self/cmdline').read()"
"""True in a repro that a fork server started."""


def ended_well(work, seen, log):
    """Stands in for the judge."""
    return seen.exit_code == 0 and seen.ending == "exited" and not (seen.fault or seen.obstacle)


class Bench:
    """It is the worker's Link too."""

    def __init__(self, settings, folder: Path, **host_fields):
        fields = {"slots": 2, "memory": 8 * 2**30, "devices": (CPU,), "sandboxed": True, **host_fields}
        self.host = Host(name="bench", kernel="6.8", isa="avx2", python="3.11", **fields)
        self.settings, self.folder = settings, folder
        folder.mkdir(parents=True, exist_ok=True)
        self.waiting, self.finished, self.fetched = {}, {}, []
        self.environment = Environment()
        self.worker = Worker(settings, self.host, self, ended_well)
        self._numbers = itertools.count(1)
        self._threads = ThreadPoolExecutor(8)

    def claim(self, attempt):
        return self.waiting.pop(attempt, None)

    def fetch(self, attempt, sha256, to):
        self.fetched.append(sha256)
        shutil.copyfile(self.folder / sha256, to)

    def upload(self, attempt, path):
        file = describe_file(path)
        shutil.copyfile(path, self.folder / file.sha256)
        return file

    def finish(self, attempt, observation):
        self.finished[attempt] = observation

    def store(self, content: bytes):
        path = self.folder / f"new-{next(self._numbers)}"
        path.write_bytes(content)
        file = describe_file(path)
        path.rename(self.folder / file.sha256)
        return file

    def setup(self, script="", files=None, **fields):
        stored = {"repro.py": self.store(textwrap.dedent(script).encode()), **(files or {})}
        target = self.host.targets(self.host.devices[0])[0]
        usual = {"repro": ScriptRepro(script="repro.py"), "environment": self.environment, "target": target}
        return Setup(files=stored, **usual | fields)

    def queue(self, script="", *, run=1, ordinal=0, siblings=0, upcoming=(), others=(), **fields) -> int:
        number = next(self._numbers)
        self.waiting[number] = Work(
            attempt=number,
            run=run,
            ordinal=ordinal,
            siblings=siblings,
            upcoming=upcoming,
            others=tuple(one.digest() for one in others),
            device=self.host.devices[0].id,
            setup=self.setup(script, **fields),
        )
        return number

    def start(self, script="", **fields):
        number = self.queue(script, **fields)
        return number, self._threads.submit(self.worker.run_attempt, number)

    def run(self, script="", **fields):
        return self.result(self.start(script, **fields))

    def result(self, started):
        number, future = started
        future.result()
        return self.finished[number]

    def log(self, observation) -> str:
        assert observation.log, observation
        return (self.folder / observation.log.sha256).read_text(errors="replace")

    def output(self, script, **fields) -> str:
        """What a script prints that has to succeed."""
        seen = self.run(script, **fields)
        assert (seen.fault, seen.exit_code) == (None, 0), self.log(seen)
        return self.log(seen).strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.worker.close()
        self._threads.shutdown()


def stand_in_openvino(bench, source="", version="1.0") -> Environment:
    """An environment whose `openvino` imports at once and does whatever the test needs."""
    path = make_wheel(bench.folder, "openvino", version, source)
    wheel = Wheel(filename=path.name, sha256=bench.store(path.read_bytes()).sha256)
    return Environment(openvino=Build(version=version, channel=Channel.WHEEL, wheels=(wheel,)))


def sleeper(mark: str) -> str:
    """A line that leaves a daemon with no parent, group or variables of the attempt's."""
    line = f"(env -i setsid /bin/sh -c 'sleep 600; :' {mark} &)"
    return f"import subprocess; subprocess.run({line!r}, shell=True)\n"


def marked(mark: str) -> list[psutil.Process]:
    return [one for one in psutil.process_iter(["cmdline"]) if (one.info["cmdline"] or [""])[-1] == mark]
