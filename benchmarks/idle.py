"""How long a device waits between two cells, with a real worker, Celery, Redis and PostgreSQL.

    python -m benchmarks.idle [--cells 200]

The worker has one slot. Each cell prints the clock as it starts and as it ends.
"""

import argparse
import json
import statistics
from dataclasses import dataclass
from itertools import pairwise

from benchmarks.durable_lab import durable_lab
from benchmarks.figures import Figure, print_figures
from farm.coordinator.operations import results
from farm.records.verdicts import Verdict
from tests.support.lab import Lab, joined

COMMAND = "date +%s.%N; sleep 0.1; date +%s.%N"


@dataclass(frozen=True, order=True)
class Turn:
    began: float
    ended: float
    supervised: float
    """The seconds that the attempt's process took, which has the harness around the command."""


def turn_of(lab: Lab, run: int, cell: int) -> Turn:
    detail = lab.remote.ask(results.detail, run, cell)
    assert detail.cell.verdict is Verdict.PASS, detail.cell
    lab.remote.fetch_file(detail.log.sha256, lab.folder / "log")
    began, ended = map(float, (lab.folder / "log").read_text().split())
    return Turn(began, ended, detail.telling.observation.seconds)


def measure(lab: Lab, cells: int) -> list[Figure]:
    joined(lab.worker("one", "--device", "cpu", "--slots", "1", FARM_CACHE=lab.folder / "cache"))
    variants = {f"v{number}": {"env": {"N": str(number)}} for number in range(cells)}
    run = lab.submit(json.dumps({"openvino": "none", "command": COMMAND, "variants": variants}))
    turns = sorted(turn_of(lab, run, row.cells[0].id) for row in lab.report(run).rows)
    idle = [1000 * (two.ended - one.ended - two.supervised) for one, two in pairwise(turns)]
    whole = [1000 * (two.began - one.ended) for one, two in pairwise(turns)]
    return [
        Figure("from one cell's process to the next, median", statistics.median(idle), "ms", ("under", 50)),
        Figure("the same, 95th percentile", statistics.quantiles(idle, n=20)[-1], "ms"),
        Figure("from one command to the next, median", statistics.median(whole), "ms"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=200)
    given = parser.parse_args()
    with durable_lab() as (lab, _):
        print_figures(measure(lab, given.cells))


if __name__ == "__main__":
    main()
