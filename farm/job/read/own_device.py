"""The GPU or NPU that a repro surely asks for, as far as its text shows.

A wrong guess would move a sound CPU script to another device, so anything doubtful gives None. The
harness sees the remaining cases while the repro runs.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from farm.records.hosts import Plugin
from farm.records.job import Job, Variant
from farm.records.setup import CommandRepro, ScriptRepro

_NAME = re.compile(r"(?:(?:AUTO|HETERO|MULTI|BATCH):(?:[^,]*,)*?)?(GPU|NPU)\b[\w.,()-]*")
_OPTION = re.compile(r"""(?:^|\s)(?:-d|--device)[ =]["']?([^\s"';|&]+)""")
_COMPILING = ("compile_model", "import_model")
_LARGEST_SCRIPT = 2**20


def own_devices(job: Job, paths: Mapping[str, Path]) -> dict[str, Plugin]:
    """For `Job.own_devices`. `paths` holds the job's files by their hash."""

    def asked_by(variant: Variant) -> Plugin | None:
        match variant.repro:
            case CommandRepro(command=command):
                return _in_arguments(command)
            case ScriptRepro(script=script, args=args):
                with paths[job.files[script].sha256].open("rb") as stream:
                    source = stream.read(_LARGEST_SCRIPT)
                return _in_arguments(" ".join(args)) or in_script(source)
        return None

    return {variant.name or "": asked_by(variant) or "CPU" for variant in job.variants}


def in_script(source: bytes) -> Plugin | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(source)
        for call in _sure_calls(tree.body, tree, set()):
            if getattr(call.func, "attr", getattr(call.func, "id", "")) in _COMPILING:
                named = [*call.args[1:2], *(one.value for one in call.keywords if one.arg == "device_name")]
                if named and (plugin := _plugin(_constant(named[0], tree))):
                    return plugin
    return None


def _in_arguments(line: str) -> Plugin | None:
    return next(filter(None, map(_plugin, _OPTION.findall(line))), None)


def _plugin(name: object) -> Plugin | None:
    found = _NAME.fullmatch(name) if isinstance(name, str) else None
    return None if not found else "GPU" if found[1] == "GPU" else "NPU"


def _sure_calls(nodes: Sequence[ast.AST], tree: ast.Module, entered: set[str]) -> Iterator[ast.Call]:
    """The calls that no condition guards, also inside the script's functions that they lead to."""
    for node in nodes:
        match node:
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
                yield from _sure_calls(node.body, tree, entered)
            case ast.If() if any(isinstance(one, ast.Return) for one in ast.walk(node)):
                return
            case ast.If() | ast.IfExp() | ast.BoolOp() | ast.Match() | ast.While() | ast.ExceptHandler():
                pass
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Lambda():
                pass
            case _:
                yield from _sure_calls(list(ast.iter_child_nodes(node)), tree, entered)
        if isinstance(node, ast.Call):
            yield node
            for function in (one for one in tree.body if isinstance(one, ast.FunctionDef)):
                if function.name == getattr(node.func, "id", "") and function.name not in entered:
                    entered.add(function.name)
                    yield from _sure_calls(function.body, tree, entered)


def _constant(node: ast.expr, tree: ast.Module) -> object:
    """The value of a literal, or of a name that the whole script binds only once, to a literal."""
    if isinstance(node, ast.Name) and sum(_binds(one, node.id) for one in ast.walk(tree)) == 1:
        for one in ast.walk(tree):
            if isinstance(one, ast.Assign) and _binds(one.targets[0], node.id):
                return one.value.value if isinstance(one.value, ast.Constant) else None
    return node.value if isinstance(node, ast.Constant) else None


def _binds(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Name):
        return node.id == name and isinstance(node.ctx, ast.Store)
    return isinstance(node, ast.arg) and node.arg == name
