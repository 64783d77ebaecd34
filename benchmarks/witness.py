"""What the witness adds to a loop of 10,000 small inferences: python -m benchmarks.witness

Two processes run the same script, one bare and one as a repro. They take turns on one core, in short
bursts, so that both meet the same load. Each measures its own CPU time.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.figures import Figure, print_figures
from tests.support.harness import NEWEST, PRELUDE, Bench, python_with

INFERENCES, BURST = 10_000, 100
ROUNDS = 41
"""Single rounds differ by about 1.4 points of per cent, which is half of the target."""
LOOP = """
import os, time
os.sched_setaffinity(0, {{{core}}})
weights = ops.constant(np.ones((64, 64), np.float32))
model = net(lambda x: ops.relu(ops.matmul(x, weights, False, False)), (1, 64))
request = Core().compile_model(model, "CPU").create_infer_request()
data = [np.ones((1, 64), np.float32)]
request.infer(data)
turn, other = os.open({own!r}, os.O_RDWR), os.open({other!r}, os.O_RDWR)
seconds = 0
for _ in range({bursts}):
    os.read(turn, 1)
    began = time.process_time()
    for _ in range({burst}):
        request.infer(data)
    seconds += time.process_time() - began
    os.write(other, b"x")
print(seconds)
"""


def one_round(folder: Path) -> tuple[float, float]:
    """The CPU seconds of the bare loop, and of the witnessed one."""
    turns = [str(folder / name) for name in ("bare", "witnessed")]
    for path in turns:
        os.mkfifo(path)
    bare, witnessed = (
        LOOP.format(
            own=own, other=other, core=min(os.sched_getaffinity(0)), bursts=INFERENCES // BURST, burst=BURST
        )
        for own, other in (turns, reversed(turns))
    )
    with open(turns[0], "r+b", 0) as first, open(turns[1], "r+b", 0), ThreadPoolExecutor() as pool:
        first.write(b"x")
        alone = pool.submit(
            subprocess.check_output, [python_with(NEWEST), "-c", PRELUDE + bare], env={"CI": "true"}
        )
        ran = Bench(folder).script(witnessed, NEWEST)
    assert ran.witness.inferences == INFERENCES + 1, ran.log
    return float(alone.result()), float(ran.log)


def main() -> int:
    python_with(NEWEST)
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(one_round(Path(folder)))
    added = statistics.median(100 * (witnessed / bare - 1) for bare, witnessed in rounds)
    figures = [
        Figure("a bare inference", statistics.median(bare for bare, _ in rounds) / INFERENCES * 1e6, "µs"),
        Figure("added by the witness and the harness", added, "%", ("under", 3)),
    ]
    print_figures(figures)
    return any(figure.missed for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
