import pytest

from farm.records.files import File
from farm.records.protocol import Work
from farm.records.setup import Cache, Check, CommandRepro, ModelRepro, ScriptRepro
from farm_worker.attempt.preloading import modules_to_preload
from tests.support.records import a_setup

FILE = File(sha256="0" * 64, size=0)


def preloaded(script="import openvino\n", ordinal=0, **fields):
    setup = a_setup(**{"repro": ScriptRepro(script="repro.py"), **fields})
    modules = modules_to_preload(Work(attempt=1, run=1, ordinal=ordinal, device="cpu", setup=setup), script)
    return [name for name in modules if not name.startswith("farm_harness")]


@pytest.mark.parametrize(
    ("script", "modules"),
    [
        ("import numpy as np, openvino as ov\n", ["numpy", "openvino"]),
        ('#!/bin/python\n"""Two\nlines."""\n\nimport torch  # why\nimport openvino\n', ["torch", "openvino"]),
        ("import os\nfrom openvino.runtime import (\n    Core,\n)\n", ["openvino"]),
        ("try:\n    from openvino import Core\nexcept ImportError:\n    import torch\n", ["openvino"]),
        ("import os\nos.environ['OMP_NUM_THREADS'] = '1'\nimport openvino\n", []),
        ("import os; os.environ['A'] = '1'\nimport openvino\n", []),
        ("import settings\nimport openvino\n", []),
        ("from . import settings\nimport openvino\n", []),
        ('"""\nimport openvino\n"""\n', []),
        ("import numpy\n", []),
    ],
)
def test_only_the_imports_that_open_a_script_are_made_ahead(script, modules):
    assert preloaded(script) == modules


def test_what_a_call_would_import_is_made_ahead_unless_the_script_may_set_a_variable_first():
    script = "import os, numpy, openvino\nnumpy.random.rand()\n"
    assert preloaded(script) == ["numpy", "openvino", "numpy.random"]
    assert preloaded(script + "os.environ['A'] = '1'\n") == ["numpy", "openvino"]
    assert preloaded(script, files={"repro.py": FILE, "settings.py": FILE}) == ["numpy", "openvino"]
    assert preloaded("import openvino\nopenvino.convert_model('net.onnx')\n") == ["openvino"]


@pytest.mark.parametrize(
    "fields",
    [
        {"ordinal": 1},
        {"checks": (Check.SPEED,)},
        {"checks": (Check.LEAK,)},
        {"memory": 2**30},
        {"timeout": 5},
        {"cache": Cache.WARM},
        {"env": {"LD_PRELOAD": "./mine.so"}},
        {"repro": CommandRepro(command="true")},
        {"files": {"random.py": FILE}},
        {"files": {"openvino/__init__.py": FILE}},
    ],
    ids=str,
)
def test_whatever_a_fork_could_change_gets_a_fresh_process(fields):
    assert preloaded(**fields) == []


def test_a_model_needs_only_openvino():
    assert preloaded("", repro=ModelRepro(model="net.xml")) == ["openvino"]
