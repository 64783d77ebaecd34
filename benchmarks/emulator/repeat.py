"""What the cache of kernels saves on an emulated GPU: python -m benchmarks.emulator.repeat

Each round runs a cell twice, one after the other. The first attempt finds no kernels in the cache.
"""

import os
import statistics
import tempfile
import uuid
from pathlib import Path

from benchmarks.emulator.coverage import write_models
from benchmarks.figures import Figure, print_figures
from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import results
from farm.records.settings import read_settings
from tests.support.command import farm_json, write_job
from tests.support.harness import NEWEST
from tests.support.jobs import JOBS

ROUNDS = 5
REPROS = {
    "a script with one MatMul": "script: repro.py",
    "a residual block": "model: residual-block.xml",
    "attention": "model: attention.xml",
}


def seconds_of(job: Path) -> float:
    """From the start of the repro's process to its end."""
    report = farm_json("submit", job, "--fresh")
    [cell] = report["rows"][0]["cells"]
    assert cell["verdict"] == "pass", cell
    with Coordinator(read_settings()) as coordinator:
        return results.detail(coordinator, report["run"], cell["id"]).telling.observation.seconds


def figures(folder: Path, what: str, repro: str) -> list[Figure]:
    rounds = []
    for _ in range(ROUNDS):
        # A new variable makes it another repro, which gets a cache of its own.
        text = f"{repro}\nopenvino: {NEWEST}\ndevice: emulated-iris-xe\nenv: {{ROUND: r{uuid.uuid4().hex}}}"
        job = write_job(folder, text)
        rounds.append((seconds_of(job), seconds_of(job)))
    ratio = statistics.median(first / again for first, again in rounds)
    return [
        Figure(f"{what}: first attempt", statistics.median(first for first, _ in rounds), "s"),
        Figure(f"{what}: a repeat is faster by", ratio, "times", ("at least", 3)),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FARM_HOME"] = str(Path(scratch, "home"))
        models, script = Path(scratch, "models"), Path(scratch, "script")
        for folder in (models, script):
            folder.mkdir()
        write_models(models)
        (script / "repro.py").write_text((JOBS / "gpu-matmul-vector" / "repro.py").read_text())
        found = [figures(script if ".py" in repro else models, what, repro) for what, repro in REPROS.items()]
        print_figures(figure for some in found for figure in some)


if __name__ == "__main__":
    main()
