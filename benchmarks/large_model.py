"""A real IR of 2 GB, from `farm submit` through the coordinator to two workers, which run it.

    python -m benchmarks.large_model [--layers 30]

The model is a chain of MatMul layers, of 67 MB each. It needs four times its size on disk, until the end.
"""

import argparse
import json
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy

from benchmarks.durable_lab import durable_lab
from benchmarks.figures import Figure, peak_megabytes, print_figures
from farm.coordinator.operations import results
from farm.records.verdicts import Verdict
from tests.support.command import FARM
from tests.support.lab import Lab, environment, joined
from tests.support.relay import Relay
from tests.support.services import Service

WIDTH = 4096
LAYER_BYTES = 4 * WIDTH**2
WORKERS = ("one", "two")
CELLS = 6


def write_model(path: Path, layers: int) -> None:
    def port(id: int, rows: int = 1) -> str:
        return f'<port id="{id}" precision="FP32"><dim>{rows}</dim><dim>{WIDTH}</dim></port>'

    def layer(id: int, type: str, data: str, inputs: str = "", output: str = "") -> str:
        ports = (inputs and f"<input>{inputs}</input>") + (output and f"<output>{output}</output>")
        return f'<layer id="{id}" name="n{id}" type="{type}" version="opset1"><data {data}/>{ports}</layer>'

    def edge(source: int, to: int, to_port: int) -> str:
        return f'<edge from-layer="{source}" from-port="2" to-layer="{to}" to-port="{to_port}"/>'

    nodes, edges = [layer(0, "Parameter", f'shape="1,{WIDTH}" element_type="f32"', output=port(2))], []
    random = numpy.random.default_rng(0)
    with path.with_suffix(".bin").open("wb") as weights:
        for id in range(2, 2 * layers + 1, 2):
            data = (
                f'element_type="f32" shape="{WIDTH},{WIDTH}" offset="{weights.tell()}" size="{LAYER_BYTES}"'
            )
            # Scaled so that values neither grow nor fade from layer to layer.
            weights.write((random.random(WIDTH**2, numpy.float32) - 0.5) * (12 / WIDTH) ** 0.5)
            nodes.append(layer(id - 1, "Const", data, output=port(2, WIDTH)))
            nodes.append(
                layer(id, "MatMul", 'transpose_a="0" transpose_b="1"', port(0) + port(1, WIDTH), port(2))
            )
            edges += [edge(id - 2, id, 0), edge(id - 1, id, 1)]
    nodes.append(layer(2 * layers + 1, "Result", "", port(0)))
    edges.append(edge(2 * layers, 2 * layers + 1, 0))
    body = f"<layers>{''.join(nodes)}</layers><edges>{''.join(edges)}</edges>"
    path.write_text(f'<net name="large" version="11">{body}</net>')


def submit(lab: Lab, job: Path) -> float:
    """Gives the peak memory of the command."""
    variables = environment(lab.variables | {"FARM_HOME": lab.folder / "user"})
    client = lab.add(Service([*FARM, "submit", job], lab.folder / "submit.log", env=variables)).start()
    peak = 0.0
    while client.process.poll() is None:
        peak = max(peak, peak_megabytes(client.process.pid))
        time.sleep(0.05)
    assert client.process.returncode == 0, client.output()
    return peak


def measure(lab: Lab, layers: int) -> list[Figure]:
    relays = {name: lab.add(Relay(urlsplit(lab.server.url).port)) for name in WORKERS}
    workers = {
        name: joined(
            lab.worker(
                name, "--device", "cpu", "--slots", "1",
                FARM_URL=f"http://127.0.0.1:{relay.port}", FARM_CACHE=lab.folder / f"cache-{name}",
            )
        )
        for name, relay in relays.items()
    }  # fmt: skip
    write_model(lab.folder / "large.xml", layers)
    variants = {f"v{number}": {"env": {"N": str(number)}} for number in range(CELLS)}
    job = {"model": "large.xml", "openvino": "latest", "precision": "f32", "variants": variants}
    (lab.folder / "job.yaml").write_text(json.dumps(job))
    began = time.monotonic()
    peaks = {"farm submit": submit(lab, lab.folder / "job.yaml")}
    seconds = time.monotonic() - began
    cells = [row.cells[0] for row in lab.remote.ask(results.report, 1).rows]
    assert {cell.verdict for cell in cells} == {Verdict.PASS}, cells
    peaks["farm serve"] = peak_megabytes(lab.server.process.pid)
    peaks |= {f"farm worker {name}": peak_megabytes(one.process.pid) for name, one in workers.items()}
    size = layers * LAYER_BYTES
    return [
        Figure(f"{CELLS} cells of a {size / 1e9:.1f} GB model, all passed", seconds, "s"),
        *(Figure(f"peak memory of {name}", peak, "MB", ("under", 300)) for name, peak in peaks.items()),
        *(
            Figure(
                f"sent to {name}, for {sum(cell.host == name for cell in cells)} cells",
                relay.carried["replies"] / size,
                "models",
                ("under", 1.01),
            )
            for name, relay in relays.items()
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=30)
    given = parser.parse_args()
    with durable_lab() as (lab, _):
        print_figures(measure(lab, given.layers))


if __name__ == "__main__":
    main()
