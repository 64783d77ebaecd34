"""Checks GPU cases against their truth in a lab of four machines, each a network namespace. Needs root.

python -m tests.lab.namespaces [--openvino VERSIONS] [CASE ...]

PostgreSQL, Redis and the coordinator serve three workers, each with one virtual GPU. The worker with the
Iris Xe also has driver 20.44. By default, each case runs on the versions around its changes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event

from farm.job.freeze.matrix import freeze
from farm.job.read.job_file import load_job
from farm.packages.catalogue import IndexCatalogue
from farm.records.job import Overrides
from farm.records.settings import read_settings
from farm_worker.environments import Environments
from farm_worker.host import describe_host
from tests.support.drivers import old_driver_debs
from tests.support.jobs import JOBS
from tests.support.lab import Lab, joined, run_farm
from tests.support.services import Postgres
from tests.support.truth import check_against_truth, versions_around_changes

GPUS = ("virtual-max-1100", "virtual-iris-xe", "virtual-arc-a770")
CASES = ("gpu-int8-dynamic", "gpu-f16-score-head", "gpu-self-multiply", "gpu-control")
HUB = "10.77.0.1"


def ip(namespace: str, command: str) -> None:
    subprocess.run(["ip", "-n", namespace, *command.split()], check=True)


def add_machine(stack: ExitStack, name: str) -> str:
    namespace = f"farm-{os.getpid()}-{name}"
    subprocess.run(["ip", "netns", "add", namespace], check=True)
    stack.callback(subprocess.run, ["ip", "netns", "delete", namespace])
    ip(namespace, "link set lo up")
    return namespace


def add_hub(stack: ExitStack) -> str:
    hub = add_machine(stack, "hub")
    for command in ("link add lan type bridge", f"addr add {HUB}/24 dev lan", "link set lan up"):
        ip(hub, command)
    return hub


def plug_in(machine: str, hub: str, number: int) -> None:
    ip(hub, f"link add port{number} type veth peer name eth0 netns {machine}")
    ip(hub, f"link set port{number} master lan up")
    ip(machine, f"addr add 10.77.0.{number}/24 dev eth0")
    ip(machine, "link set eth0 up")


def inside(namespace: str) -> tuple[str, ...]:
    return "nsenter", f"--net=/run/netns/{namespace}"


def build_environments(versions: str) -> None:
    """The namespaces reach no package index, so they find their environments in the shared cache."""
    settings = read_settings()
    job = load_job(JOBS / "gpu-control" / "relu.xml", Overrides(openvino=versions), confined=False).job
    matrix = freeze(job, IndexCatalogue(settings), [describe_host(settings, named=())])
    with closing(Environments(settings)) as environments:
        for column in matrix.columns:
            with environments.use(matrix.rows[0].setup_at(column).environment, None, Event()):
                pass


def check_case(lab: Lab, case: Path, versions: str):
    done = lab.farm("submit", case / "job.yaml", "--openvino", versions, "--json")
    if done.returncode:
        yield done.stderr
        return
    report = json.loads(done.stdout)
    shown = lab.farm("report", report["run"]).stdout
    print(shown, flush=True)
    yield from check_against_truth(report, case)
    for row in report["rows"]:
        if (hosts := {cell["host"] for cell in row["cells"]}) != {row["axes"]["device"]}:
            yield f"{row['axes']} ran on {hosts}"
    if case.name == "gpu-control" and "20.44 stops working at 2025.2.0" not in " ".join(shown.split()):
        yield "the report does not say where driver 20.44 stops working"


def run_cases(folder: Path, versions: dict[Path, str]) -> list[str]:
    build_environments(",".join(versions.values()))
    added = run_farm("drivers", "add", "20.44", *old_driver_debs(), FARM_HOME=folder / "virtual-iris-xe")
    assert added.returncode == 0, added.stderr
    with ExitStack() as stack:
        hub = add_hub(stack)
        database = stack.enter_context(closing(Postgres())).start().new_database()
        lab = stack.enter_context(Lab(folder, address=HUB, prefix=inside(hub), FARM_DATABASE_URL=database))
        for number, gpu in enumerate(GPUS, 2):
            machine = add_machine(stack, gpu)
            plug_in(machine, hub, number)
            joined(lab.worker(gpu, "--device", f"cpu,{gpu}", prefix=inside(machine)))
        print(lab.farm("devices").stdout, flush=True)
        return [f"{case.name}: {one}" for case in versions for one in check_case(lab, case, versions[case])]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--openvino")
    given = parser.parse_args()
    wanted = {
        JOBS / name: given.openvino or ",".join(versions_around_changes(JOBS / name)) for name in given.cases
    }
    logs = Path(tempfile.mkdtemp(prefix="farm-namespaces-"))
    found = run_cases(logs, wanted)
    print(*found, f"{len(found)} problems. The logs are in {logs}.", sep="\n")
    sys.exit(bool(found))
