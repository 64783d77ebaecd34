import pytest

from farm.job.read.own_device import in_script
from farm.records.hosts import DeviceKind
from tests.support.jobs import LAB, gpu, host

CARDS = [host(gpu("arc-a770"), gpu("npu-3720", DeviceKind.NPU), gpu("virtual-iris-xe"))]


@pytest.mark.parametrize(
    ("source", "device"),
    [
        ("core.compile_model(m, 'GPU')", "GPU"),
        ("core.compile_model(m, 'CPU'); ov.compile_model(m, device_name='GPU.1')(x)", "GPU"),
        ("core.import_model(blob, 'NPU')", "NPU"),
        ("core.compile_model(m, 'HETERO:NPU,GPU')", "NPU"),
        ("D = 'GPU'\ndef main(): compile_model(m, D)\nif __name__ == '__main__': main()", "GPU"),
        ("try: core.compile_model(m, 'GPU')\nexcept RuntimeError: pass", "GPU"),
        ("core.compile_model(m, 'CPU')  # Right on 'GPU'.\nprint('GPU')", None),
        ("core.compile_model(m, 'AUTO:-GPU')", None),
        ("D = 'GPU'\nD = 'CPU'\ncore.compile_model(m, D)", None),
        ("D = 'GPU'\ndef run(D): core.compile_model(m, D)\nrun('CPU')", None),
        ("def unused(): core.compile_model(m, 'GPU')", None),
        ("if wanted: core.compile_model(m, 'GPU')", None),
        ("def run():\n  if on_cpu: return\n  core.compile_model(m, 'GPU')\nrun()", None),
        ("def loop(): loop()\nloop()", None),
        ("not python (", None),
    ],
)
def test_only_a_device_that_the_script_surely_compiles_for_counts(source, device):
    assert in_script(source.encode()) == device


@pytest.mark.parametrize(
    ("asked", "text", "hosts", "devices"),
    [
        ("GPU", "", CARDS, ["arc-a770"]),
        ("NPU", "", CARDS, ["npu-3720"]),
        ("GPU", "", LAB, ["virtual-iris-xe"]),
        ("GPU", "", [host()], ["gpu"]),
        ("NPU", "", LAB, ["npu"]),
        ("GPU", "device: cpu", CARDS, ["cpu"]),
        ("CPU", "", CARDS, ["cpu"]),
        ("CPU", "variants: {a: {args: -d CPU}, b: {args: --device=NPU}}", CARDS, ["cpu", "npu-3720"]),
        ("CPU", "command: benchmark_app -m net.xml -d GPU.1", CARDS, ["arc-a770"]),
    ],
)
def test_a_job_that_names_no_device_gets_its_repros(folder, matrix, asked, text, hosts, devices):
    (folder / "repro.py").write_text(f"core.compile_model(model, {asked!r})")
    rows = matrix(text, hosts).rows
    assert [row.axes["device"] for row in rows] == devices
    assert {row.setup.own_device for row in rows} == {not text.startswith("device")}
