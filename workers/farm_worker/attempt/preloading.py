"""What may be imported ahead of a repro without changing what it does."""

import re
import sys
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from farm.records.hosts import Platform
from farm.records.protocol import Work
from farm.records.setup import Cache, Check, ControlRepro, ModelRepro, ScriptRepro, Setup, TorchRepro, Via

SCRIPT_OPENING = 2**14
"""So much of a script is read."""

_HEAVY = ("numpy", "openvino", "torch")
_TORCH_SHAPES = ("torch.fx.experimental.symbolic_shapes", "torch.distributed.tensor")
_TORCH = {
    Via.CONVERT: (*_TORCH_SHAPES, "openvino.frontend.pytorch.ts_decoder"),
    Via.COMPILE: (*_TORCH_SHAPES, "torch._dynamo", "torch._inductor.compile_fx", "torch.export._trace"),
}
"""What each way loads later on. Not `openvino.torch`, which the harness must patch while it loads."""
_CALLS = {
    ".random.": ({"numpy"}, ("numpy.random",)),
    "convert_model(": ({"openvino", "torch"}, _TORCH[Via.CONVERT]),
    "torch.compile(": ({"torch"}, _TORCH[Via.COMPILE]),
}
"""By a script's words: the packages that it must have imported, and the modules that the call loads."""
_READ_AT_START = ("PYTHON", "LD_", "MALLOC_", "GLIBC_", "HOME", "TMPDIR")
"""Their values can be paths relative to an attempt's own folder, or change the heap that forks share."""
_SHORTEST_TIMEOUT = 30
"""Below this, the seconds that a fork saves could decide a verdict."""

_NAME = r"[\w.]+(?:\ +as\ +\w+)?"
_OPENING_STATEMENT = re.compile(
    rf"""[ \t]*(?:
        try:
      | import\ +(?P<plain>{_NAME}(?:\ *,\ *{_NAME})*)
      | from\ +(?P<source>[\w.]+)\ +import\ +(?:\([\w\s,]*\)|[\w ,*]+?)
      | r?\"\"\"(?:(?!\"\"\").)*\"\"\" | r?'''(?:(?!''').)*'''
    )?[ \t]*(?:;|(?:\#[^\n]*)?\n)""",
    re.VERBOSE | re.DOTALL,
)


def modules_to_preload(work: Work, script: str) -> tuple[str, ...]:
    """In the order that a fresh process imports them; none if the attempt needs a fresh process."""
    setup, repro = work.setup, work.setup.repro
    if work.ordinal or _needs_a_fresh_process(setup):
        return ()
    if isinstance(repro, ModelRepro):
        return ("farm_harness.model", "openvino")
    if isinstance(repro, ControlRepro) and not repro.xpu:
        return ("farm_harness.control", "openvino")
    if isinstance(repro, TorchRepro):
        return ("farm_harness.torch_module", "openvino", "torch", *_TORCH[repro.via])
    if isinstance(repro, ScriptRepro) and not _hides_a_module(setup):
        heavy = tuple(dict.fromkeys(_opening_heavy_imports(script)))
        if {"openvino", "torch"} & set(heavy):
            later = () if _may_set_variables(setup, script) else _loaded_by_calls(script, heavy)
            return ("farm_harness.script", *heavy, *later)
    return ()


def _loaded_by_calls(script: str, heavy: Collection[str]) -> Iterator[str]:
    for call, (needed, modules) in _CALLS.items():
        if call in script and needed.issubset(heavy):
            yield from modules


def _may_set_variables(setup: Setup, script: str) -> bool:
    """A module that it loads afterwards could read them. Code that we have not seen may set some."""
    sizes = [file.size for name, file in setup.files.items() if name.endswith(".py")]
    return len(sizes) > 1 or sum(sizes) > SCRIPT_OPENING or bool(re.search("environ|putenv", script))


def _needs_a_fresh_process(setup: Setup) -> bool:
    # A fork is not charged for the pages of libraries that it has not touched.
    return (
        setup.memory is not None
        or setup.is_measured
        or Check.STDOUT in setup.checks  # A fork server has one pipe for all output.
        or setup.environment.platform is Platform.WINDOWS  # It has no fork.
        or setup.cache is Cache.WARM
        or setup.timeout < _SHORTEST_TIMEOUT
        or any(name.startswith(_READ_AT_START) for name in setup.env)
    )


def _hides_a_module(setup: Setup) -> bool:
    """A script's own `random.py` or `openvino/` comes before the installed one."""
    paths = [PurePosixPath(name) for name in setup.files if name.endswith((".py", ".so"))]
    names = {path.parent.name if path.stem == "__init__" else path.name.partition(".")[0] for path in paths}
    return not names.isdisjoint({*_HEAVY, *sys.stdlib_module_names})


def _opening_heavy_imports(script: str) -> Iterator[str]:
    """Stops at the first line that does anything else: it may set a variable that an import reads."""
    position = 0
    while statement := _OPENING_STATEMENT.match(script, position):
        position = statement.end()
        for name in filter(None, (statement["plain"] or statement["source"] or "").split(",")):
            package = name.split()[0].partition(".")[0]
            if package in _HEAVY:
                yield package
            elif package not in sys.stdlib_module_names:
                return
