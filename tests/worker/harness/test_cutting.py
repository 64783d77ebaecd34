import numpy as np
import pytest

from farm.records.graph import Cut
from farm.records.setup import CUT_INPUTS, CUT_MODEL, REFERENCE, CutRepro, ReferenceRepro
from tests.support.harness import NEWEST, OLDEST

X = np.arange(-4, 4, dtype=np.float32).reshape(2, 4)


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_a_part_gets_its_real_inputs_skips_what_is_bypassed_and_exposes_nothing_inside(bench, version):
    files = bench.saved("""
        x = ops.parameter([-1, 4], np.float32, name="x")
        doubled = ops.multiply(x, ops.convert(ops.constant(np.float16(2)), np.float32))
        summed = ops.add(ops.tanh(ops.relu(doubled)), doubled)
        model = ov.Model([ops.negative(ops.reshape(summed, ops.shape_of(x), False))], [x])
    """)
    given = {"files": files | {"x.npy": X}, "inputs": "x.npy", "precision": "f32"}
    graph = bench.run(CutRepro(model="net.xml"), version, **given).seen.graph
    place = {node.type: place for place, node in enumerate(graph.nodes)}
    assert (graph.operations, len(graph.nodes)) == (8, 7)
    assert [(one.static, one.sizes) for one in graph.inputs] == [(False, (2, 4))]
    assert graph.nodes[place["Add"]].producers == (place["Tanh"], place["Multiply"])

    cut = Cut(kept=(place["Relu"], place["Add"], place["Reshape"]), bypassed=(place["Tanh"],))
    made = bench.run(CutRepro(model="net.xml", cut=cut), version, **given)
    assert made.seen.graph.operations == 3
    [fed] = np.load(made.artifacts[CUT_INPUTS]).values()
    assert np.array_equal(fed, 2 * X)

    part = {name: path.read_bytes() for name, path in made.artifacts.items()}
    ran = bench.run(ReferenceRepro(model=CUT_MODEL, method="cpu"), OLDEST, files=part, inputs=CUT_INPUTS)
    [output] = np.load(ran.artifacts[REFERENCE]).values()
    assert np.array_equal(output, np.maximum(2 * X, 0) + 2 * X)
