import pytest

from farm.judge.leak import leak_in
from farm.records.setup import CommandRepro, ModelRepro
from tests.support.harness import NEWEST

MIB = 1 << 20
LOOP = """
    compiled, kept = Core().compile_model(net()), []
    for _ in range(100):
        compiled(ones)
        kept{}(np.ones(50_000))
"""
ONCE = """
    import ctypes
    Core().compile_model(net())(ones)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(np.ones({})))
"""


@pytest.mark.parametrize(
    ("mebibytes", "leaks"),
    [
        ([100 + n / 10 for n in range(36)], True),
        ([100 + n + 9 * (n % 2) for n in range(36)], True),
        ([100 + n // 6 * 8 for n in range(36)], True),
        ([100] * 36, False),
        ([100] * 20 + [164] * 16, False),
        ([100 + min(n, 15) for n in range(36)], False),
        ([100 + n / 100 for n in range(36)], False),
        ([200 - n for n in range(36)], False),
        ([100, 200, 300], False),
    ],
)
def test_only_memory_that_grows_throughout_is_a_leak(mebibytes, leaks):
    assert (leak_in([int(size * MIB) for size in mebibytes]) is not None) is leaks


@pytest.mark.parametrize(
    ("text", "leaks"),
    [
        (LOOP.format(".append"), True),
        (LOOP.format(" = "), False),
        (ONCE.format(50_000), True),
        (ONCE.format(1), False),
    ],
)
def test_a_planted_leak_is_caught_and_a_sound_script_passes(bench, text, leaks):
    ran = bench.script(text, NEWEST, checks=["leak"])
    assert ran.status == 0 and len(ran.seen.memory_samples) >= 12
    assert (leak_in(ran.seen.memory_samples) is not None) is leaks


def test_a_sound_model_is_compiled_and_run_many_times_and_passes(bench):
    ran = bench.run(ModelRepro(model="matmul.xml"), NEWEST, job="gpu-control", checks=["leak"])
    assert ran.witness.inferences > ran.witness.compiles > len(ran.seen.memory_samples) >= 12
    assert leak_in(ran.seen.memory_samples) is None


def test_a_script_too_slow_to_repeat_is_told_to_raise_its_timeout(bench):
    seen = bench.script("import time; time.sleep(0.2)", prelude="", checks=["leak"], timeout=1).seen
    assert seen.obstacle.startswith("`check: leak` had time for only")
    assert seen.obstacle.endswith("Raise `timeout`")


def test_a_command_that_gives_no_samples_does_not_pass(bench):
    assert "`check: leak` needs" in bench.run(CommandRepro(command="true"), checks=["leak"]).seen.obstacle
