"""farm against what its users would otherwise write: a parallel shell loop, and parallel tox-uv.

    python -m benchmarks.loops [warm] [row] [cold] [torch] [quick]

The contenders take turns, on the same repro and the same cores. Each figure is the median of its rounds.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from uv import find_uv_bin

from farm.packages.catalogue import IndexCatalogue
from farm.records.builds import Build, Environment
from farm.records.settings import read_settings
from farm_worker.environments import Environments
from farm_worker.host import describe_host

ROUNDS = 3
FARM = str(Path(sys.executable).with_name("farm"))
SETTINGS = read_settings()
CORES = describe_host(SETTINGS, named=()).slots
SOFTMAX = (Path(__file__).parents[1] / "jobs/cpu-softmax-speed/repro.py").read_text()
TORCH = """import sys

import openvino as ov
import torch

width = 16 * int(sys.argv[1])
net = torch.nn.Sequential(torch.nn.Linear(width, 32), torch.nn.ReLU(), torch.nn.Linear(32, 4)).eval()
x = torch.ones(1, width)
model = ov.convert_model(net, example_input=x)
compiled = ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
assert torch.allclose(torch.from_numpy(compiled([x.numpy()])[0]), net(x), atol=1e-4)
"""


def timed(command: Sequence[str | Path], folder: Path, **variables: str) -> tuple[float, str]:
    quiet = {"CI": "true", "FARM_HOME": str(folder / "home")}
    began = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=os.environ | quiet | variables, capture_output=True, text=True
    )
    seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return seconds, done.stdout


def submit(folder: Path, *options: str, **variables: str) -> float:
    seconds, printed = timed([FARM, "submit", "job.yaml", "--json", *options], folder, **variables)
    verdicts = {cell["verdict"] for row in json.loads(printed)["rows"] for cell in row["cells"]}
    if verdicts != {"pass"}:
        sys.exit(f"the benchmark's job gave {verdicts}")
    return seconds


def race(contenders: Mapping[str, Callable[[], float]], rounds: int = ROUNDS) -> dict[str, float]:
    laps = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: median(lap[name] for lap in laps) for name in contenders}


def tell(work: str, seconds: Mapping[str, float], target: str) -> None:
    others = "".join(
        f"; {name} {taken:.2f} s, {taken / seconds['farm']:.2f} times farm's"
        for name, taken in seconds.items()
        if name != "farm"
    )
    print(f"{work}: farm {seconds['farm']:.2f} s{others}. Target: {target}.", flush=True)


@contextmanager
def job_folder(script: str, builds: Sequence[Build], variants: int, more: str = "") -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="farm-benchmark-") as name:
        folder = Path(name)
        (folder / "repro.py").write_text(script)
        listed = ", ".join(f"v{n}: {{args: ['{n}']}}" for n in range(1, variants + 1))
        versions = ", ".join(build.version for build in builds)
        (folder / "job.yaml").write_text(
            f"script: repro.py\nopenvino: [{versions}]\nvariants: {{{listed}}}\n{more}"
        )
        yield folder


def against_a_loop(
    script: str, builds: Sequence[Build], variants: int, packages: Sequence[str] = ()
) -> dict[str, float]:
    """The loop runs in farm's own environments, which are plain virtualenvs with their bytecode compiled."""
    more = "packages: {" + ", ".join(f"{name}: any" for name in packages) + "}" if packages else ""
    with job_folder(script, builds, variants, more) as folder, ExitStack() as held:
        environments, lines = Environments(SETTINGS), []
        for build in builds:
            environment = Environment(openvino=build, packages=dict.fromkeys(packages, ""))
            python = held.enter_context(environments.use(environment, lambda *_: None)).python
            lines += [f"{shlex.quote(str(python))} repro.py {n}\n" for n in range(1, variants + 1)]
        (folder / "cells").write_text("".join(lines))
        submit(folder)
        loop = ["xargs", f"-P{CORES}", "-L1", "-a", "cells", "env"]
        return race({"farm": lambda: submit(folder, "--fresh"), "the loop": lambda: timed(loop, folder)[0]})


def warm(releases: Sequence[Build]) -> None:
    tell("warm, 8 releases by 8 variants", against_a_loop(SOFTMAX, releases[-8:], 8), "2.5 times or more")


def row(releases: Sequence[Build]) -> None:
    tell(
        f"warm, {len(releases)} releases by 1 row", against_a_loop(SOFTMAX, releases, 1), "0.87 times or more"
    )


def torch(releases: Sequence[Build]) -> None:
    tell(
        "torch, 2 releases by 6 variants",
        against_a_loop(TORCH, releases[-2:], 6, ["torch"]),
        "3 times or more",
    )


def cold(releases: Sequence[Build]) -> None:
    builds, uv = releases[-8:], find_uv_bin()
    with job_folder(SOFTMAX, builds, 1) as folder:
        timed([uv, "venv", "--python", sys.executable, "tools"], folder)
        timed([uv, "pip", "install", "--python", "tools", "--compile-bytecode", "tox", "tox-uv"], folder)
        names = ", ".join(f"ov{n}" for n in range(len(builds)))
        own = "".join(
            f"[testenv:ov{n}]\ndeps = openvino=={build.version}\n" for n, build in enumerate(builds)
        )
        shared = "[testenv]\nskip_install = true\npass_env = CI\ncommands = python repro.py\n"
        (folder / "tox.ini").write_text(f"[tox]\nenv_list = {names}\n{shared}{own}")
        cache = folder / "cache"

        def from_nothing(run: Callable[[], float]) -> float:
            for made in (cache, folder / "home"):
                shutil.rmtree(made, ignore_errors=True)
            return run()

        tox = ["tools/bin/tox", "--workdir", str(cache / "tox"), "run-parallel", "--parallel", str(CORES)]
        contenders = {
            "farm": lambda: from_nothing(lambda: submit(folder, FARM_CACHE=str(cache))),
            "tox-uv": lambda: from_nothing(lambda: timed(tox, folder, UV_CACHE_DIR=str(cache / "uv"))[0]),
        }
        tell("cold cache, 8 releases", race(contenders), "1 times or more")


def quick(releases: Sequence[Build]) -> None:
    with job_folder(SOFTMAX, releases[-8:], 8) as folder:
        submit(folder)
        for work, run, target in (
            ("64 cells, all reused", lambda: submit(folder), "under 1 s"),
            ("farm --help", lambda: timed([FARM, "--help"], folder)[0], "under 0.25 s"),
            ("--dry-run", lambda: timed([FARM, "submit", "job.yaml", "--dry-run"], folder)[0], "under 0.7 s"),
        ):
            tell(work, race({"farm": run}, rounds=7), target)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (warm, row, cold, torch, quick)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen](IndexCatalogue(SETTINGS).releases())
