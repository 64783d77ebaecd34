import ast

import pytest

from farm.records.setup import CommandRepro
from farm_worker.harness.source import has_fallback
from tests.support.harness import MIDDLE, NEWEST

EVERY_SPELLING = """
import importlib
import numpy as np
import openvino.runtime.opset8 as ops
import openvino.runtime
import openvino as ov
from openvino import runtime
from openvino.runtime import *
from openvino.runtime import Core, op, opset13
from openvino.runtime.exceptions import UserInputError
from openvino.runtime.ie_api import CompiledModel
from openvino.runtime.op import Constant
from openvino.runtime.opset_utils import _get_node_factory
from openvino.runtime.passes import Manager
from openvino.runtime.properties import hint
from openvino.runtime.utils.node_factory import NodeFactory
import helper

assert Core is ov.Core is runtime.Core is openvino.runtime.Core is helper.Core
assert importlib.import_module("openvino.runtime.opset13").relu is opset13.relu
assert runtime.__version__ == get_version()
x = ops.parameter([1], np.float32)
compiled = Core().compile_model(Model([ops.relu(x)], [x]), "CPU", {hint.performance_mode(): "LATENCY"})
assert isinstance(compiled, CompiledModel) and compiled([np.ones(1, "f")])[0] == 1
"""
LIBRARY = {"site-packages/library.py": "def run(code):\n    exec(compile(code, __file__, 'exec'), {})"}


@pytest.mark.parametrize(("version", "helped"), [(MIDDLE, ()), (NEWEST, ("openvino.runtime",))])
def test_old_imports_work_and_are_recorded_only_where_the_build_lacks_them(bench, version, helped):
    files = {"helper.py": "from openvino.runtime import Core"}
    ran = bench.script(EVERY_SPELLING, version, prelude="", files=files)
    assert (ran.status, ran.witness.inferences, ran.witness.old_imports) == (0, 1, helped), ran.log


def test_a_library_gets_no_help_before_or_after_the_repro_has_had_it(bench):
    script = """
        import sys
        sys.path.append("site-packages")
        import library, openvino as ov
        for _ in range(2):
            for code in (
                "import openvino.runtime.opset8",
                "from openvino.runtime import Core",
                "from openvino import runtime",
                "import openvino; openvino.runtime",
                "import importlib; importlib.import_module('openvino.runtime')",
            ):
                try:
                    library.run(code)
                    print("helped:", code)
                except (ImportError, AttributeError):
                    pass
            ov.runtime.opset8.relu
    """
    ran = bench.script(script, NEWEST, prelude="", files=LIBRARY)
    assert (ran.status, ran.log, ran.witness.old_imports) == (0, "", ("openvino.runtime",))


def test_a_script_with_a_fallback_of_its_own_needs_no_help(bench):
    script = """
        try:
            from openvino.runtime import Core
        except ImportError:
            from openvino import Core
        import importlib.util, openvino
        assert not hasattr(openvino, "runtime")
        assert not importlib.util.find_spec("openvino.runtime")
    """
    ran = bench.script(script, NEWEST, prelude="")
    assert (ran.status, ran.witness.old_imports) == (0, ()), ran.log


def test_a_name_that_is_gone_for_good_is_still_missing_from_openvino(bench):
    ran = bench.script("from openvino.runtime.properties import Affinity", NEWEST, prelude="")
    assert (ran.seen.raised.type, ran.seen.raised.owner) == ("ImportError", "openvino.runtime.properties")


def test_the_python_of_a_command_gets_the_help_too(bench):
    ran = bench.run(CommandRepro(command="python -c 'from openvino.pyopenvino import Shape'"), NEWEST)
    assert (ran.status, ran.witness.old_imports) == (0, ("openvino.pyopenvino",)), ran.log


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        ("except ImportError: import openvino as ov", True),
        ("except: from openvino import Core", True),
        ("except (AttributeError, ImportError): ops = ov.opset8", True),
        ("except ModuleNotFoundError: pass", True),
        ("except ImportError: sys.exit('pip install openvino')", False),
        ("except ImportError: available = False", False),
        ("except Exception as error: message = str(error)", False),
        ("finally: pass", False),
    ],
)
def test_only_a_handler_that_goes_on_without_the_module_is_a_fallback(handler, expected):
    assert has_fallback(ast.parse(f"try: import openvino.runtime\n{handler}"), 1) is expected
