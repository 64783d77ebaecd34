"""Planning, judging and rendering a run of 10,000 cells, against one of 1,000.

    python -m benchmarks.scale [--cells 10000]

Both go through the coordinator's own code, on SQLite. They have 25 columns, and one row in ten regresses with
a cause of its own. Time is CPU time. A machine's speed drifts, so each large run stands between small ones
that take as long together, and the figures are means of three such rounds. Memory is the peak of what Python
allocates in a step, which leaves out the interpreter and its imports: they would flatter the larger run.
"""

import argparse
import gc
import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from rich.console import Console

from benchmarks.figures import Figure, print_figures
from farm.coordinator.attempts import Attempts
from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import results
from farm.records.formats import Format
from farm.records.job import Job, Variant
from farm.records.matrix import Row
from farm.records.observation import Observation
from farm.records.runs import AttemptState, MatrixGoal
from farm.records.settings import Settings
from farm.records.setup import CommandRepro, Setup
from farm.report.terminal import print_report
from farm.store import attempts, cells, queue
from farm.store.database import batches
from tests.support.records import a_matrix, a_setup, raising, seen
from tests.support.simulation import column_of

COLUMNS = 25
ROUNDS = 3
JOB = Job(name="scale", variants=(Variant(repro=CommandRepro(command="true")),))

Meter = Callable[[Callable[[], object]], float]


class LargeRun:
    def __init__(self, coordinator: Coordinator, size: int) -> None:
        self._coordinator, self._rows = coordinator, size // COLUMNS
        rows = tuple(
            Row(axes={"device": "cpu", "variant": f"v{row}"}, setup=a_setup(env={"ROW": str(row)}))
            for row in range(self._rows)
        )
        matrix = a_matrix(COLUMNS).replace(rows=rows)
        self._run = coordinator.store.run(coordinator.start_run(JOB, matrix, MatrixGoal()))

    def plan(self) -> bool:
        """False once the run has ended."""
        return not self._coordinator.planner.advance(self._run.id).ended

    def judge(self) -> None:
        """Every attempt, and then the controls and confirmations that they call for."""
        self._answer_the_queue()
        while self.plan():
            self._answer_the_queue()

    def draw(self) -> None:
        report = results.report(self._coordinator, self._run.id)
        assert sum(one.confirmed for row in report.rows for one in row.changes) == len(report.rows[::10])
        print_report(report, Console(file=io.StringIO(), width=160, force_terminal=True))

    def write_page(self) -> None:
        results.rendered(self._coordinator, self._run.id, Format.HTML)

    def _answer_the_queue(self) -> None:
        """In batches, or waiting for the disk would be all that is measured."""
        store, active = self._coordinator.store, self._coordinator.active
        for batch in batches(store.query(queue.open_attempts, self._run.id)):
            stored = store.query(attempts.load_attempts, batch).values()
            setups = store.query(cells.load_setups, [one.setup_key for one in stored])
            observed = [(one, setups[one.setup_key], observe(setups[one.setup_key])) for one in stored]
            ended = Attempts(store, active).conclude(observed, expected=[AttemptState.QUEUED])
            assert len(ended) == len(batch)


def observe(setup: Setup) -> Observation:
    row = int(setup.env.get("ROW", 1))
    # Digits would be dropped from the signature.
    cause = f"No kernel for operation {''.join(chr(ord('k') + int(digit)) for digit in str(row))}"
    return raising(cause) if row % 10 == 0 and column_of(setup) > row % 23 else seen()


def milliseconds(step: Callable[[], object]) -> float:
    gc.collect()
    began = time.process_time()
    step()
    return 1000 * (time.process_time() - began)


def megabytes(step: Callable[[], object]) -> float:
    tracemalloc.start()
    try:
        step()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def costs(size: int, meter: Meter, cache: Path) -> dict[str, float]:
    with (
        tempfile.TemporaryDirectory(prefix="farm-benchmark-") as folder,
        Coordinator(Settings(home=Path(folder), cache=cache)) as coordinator,
    ):
        run = LargeRun(coordinator, size)
        steps = {"planning": run.plan, "judging": run.judge, "terminal": run.draw, "HTML": run.write_page}
        return {name: meter(step) for name, step in steps.items()}


def compare(size: int, meter: Meter, unit: str, sizes: list[int], cache: Path) -> list[Figure]:
    measured = [(one, costs(one, meter, cache)) for one in sizes]
    figures = []
    for step in measured[0][1]:
        small, large = (
            mean(cost[step] for one, cost in measured if one == side) for side in (size // 10, size)
        )
        what = f"{step}: {small:,.1f} against {large:,.1f} {unit}"
        figures.append(Figure(what, large / small, "times", ("at most", 12)))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=10_000)
    size = parser.parse_args().cells
    with tempfile.TemporaryDirectory(prefix="farm-cache-") as folder:
        cache = Path(folder)
        costs(COLUMNS, milliseconds, cache)  # Imports, validators and templates are paid for once.
        small = [size // 10] * 5
        times = compare(size, milliseconds, "ms", [*small, size, *small] * ROUNDS, cache)
        print_figures([*times, *compare(size, megabytes, "MB", [size // 10, size], cache)])


if __name__ == "__main__":
    main()
