"""What a repro's source code says that it would do. Each function takes a parsed file. Pure.

These are guesses from names, so they may only withhold a verdict or excuse an error, never blame OpenVINO.
"""

from __future__ import annotations

import ast
from typing import Any, Iterable, Iterator, Sequence

_COMPILING = frozenset(("compile_model", "import_model", "from_pretrained"))
_MODEL_CALLS = ("read_model", "convert_model", "compile_model", "import_model", "query_model")
_NATIVE_CALLS = frozenset(("CDLL", "cdll", "dlopen", "IECore"))
_LOOKUPS = frozenset(("globals", "locals", "vars", "dir", "getattr", "getmembers", "eval", "__dict__"))
_CLOSING = frozenset(
    (
        *("print", "input", "getpass", "sleep", "close", "release", "format", "figure", "title", "axis"),
        *("imshow", "show", "waitKey", "namedWindow", "destroyWindow", "destroyAllWindows", "mainloop"),
    )
)
_EXPECTING = ("raises", "assertRaises", "assertRaisesRegex", "assert_raises", "assert_raises_regex")
_MISSING = frozenset(("ImportError", "ModuleNotFoundError", "AttributeError"))
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def holds_model_call(tree: ast.AST) -> bool:
    """Whether it would read, convert or compile a model: directly, or through torch or optimum."""
    return any(
        _name(call) in _MODEL_CALLS
        or any(word.arg == "backend" and _constant(word.value) == "openvino" for word in call.keywords)
        or (_name(call) == "from_pretrained" and any(name.startswith("OV") for name in _names([call.func])))
        for call in ast.walk(tree)
        if isinstance(call, ast.Call)
    )


def may_hide_work(tree: ast.AST) -> bool:
    """Whether it may use OpenVINO through native code, which the harness cannot see."""
    through_onnxruntime = any(_constant(node) == "OpenVINOExecutionProvider" for node in ast.walk(tree))
    return through_onnxruntime or not _NATIVE_CALLS.isdisjoint(_names([tree]))


def only_defines_tests(tree: ast.Module) -> bool:
    """Whether it is a file of tests that does not run them, and checks nothing else."""
    definitions = [node for node in tree.body if isinstance(node, _DEFINITIONS)]
    tests = {node.name for node in definitions if _is_test(node)}
    rest = [node for node in tree.body if not isinstance(node, _DEFINITIONS)]
    own = {node.name for node in definitions}
    has_a_main = any(
        isinstance(node, ast.Assert)
        or (isinstance(node, ast.If) and "__name__" in _names([node.test]))
        or (isinstance(node, ast.Expr) and _name(node.value) in own)
        for statement in rest
        for node in ast.walk(statement)
    )
    return bool(tests) and not has_a_main and tests.union(_LOOKUPS).isdisjoint(_names(rest))


def expects_error(tree: ast.AST, line: int) -> bool:
    """Whether the code around a line checks that the line raises an error."""
    for node in _around(tree, line):
        if isinstance(node, ast.With) and any(_name(item.context_expr) in _EXPECTING for item in node.items):
            return True
        if isinstance(node, ast.Call) and _name(node) in _EXPECTING:
            return True
        if isinstance(node, ast.Try) and line <= _last_line(node.body[-1]) and _wants_an_error(tree, node):
            return True
    return False


def has_fallback(tree: ast.AST, line: int) -> bool:
    """Whether the code has another way to go on if a module that a line uses is missing."""
    for node in _around(tree, line):
        if isinstance(node, ast.Call) and _name(node) in ("hasattr", "getattr", "find_spec"):
            return _name(node) != "getattr" or len(node.args) == 3
        if isinstance(node, ast.With) and _MISSING & _names(item.context_expr for item in node.items):
            return True
        in_try = isinstance(node, ast.Try) and line <= _last_line(node.body[-1])
        if in_try and any(map(_falls_back, getattr(node, "handlers", ()))):
            return True
    return False


def only_closes_after(tree: ast.AST, line: int) -> bool:
    """Whether all that is left of a line's function is to show results, wait for a key and clean up."""
    return not any(
        isinstance(node, (ast.Assert, ast.Raise)) or (isinstance(node, ast.Call) and not _closes(node))
        for node in _after(tree, line)
    )


def names_after(tree: ast.AST, line: int) -> set[str]:
    """The names that a line's function may still use once the line's statement has ended."""
    return set(map(_name, _after(tree, line)))


def names_beside(tree: ast.AST, line: int) -> list[str]:
    """The names that a line's statement calls, with repeats."""
    statement = [node for node in _around(tree, line) if isinstance(node, ast.stmt)][-1:]
    return [_name(node) for one in statement for node in _steps(one) if isinstance(node, ast.Call)]


def compiling_names(trees: Sequence[ast.AST]) -> frozenset[str]:
    """The calls that compile a model, and the repro's functions and classes that lead to one."""
    definitions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, _DEFINITIONS)]
    uses = [(node.name, _names(node.body)) for node in definitions]
    in_use = _names(trees)
    # GenAI compiles when a pipeline is made, and in the `compile` of a pipeline's part.
    of_genai = {name for name in in_use if name.endswith("Pipeline") or name == "compile"}
    names = _COMPILING.union(of_genai if any(map(_imports_genai, trees)) else ())
    while more := {name for name, used in uses if name not in names and used & names}:
        names |= more
    return names


def _imports_genai(tree: ast.AST) -> bool:
    return any(
        (isinstance(node, ast.alias) and node.name == "openvino_genai")
        or (isinstance(node, ast.ImportFrom) and node.module == "openvino_genai")
        for node in ast.walk(tree)
    )


def _falls_back(handler: ast.ExceptHandler) -> bool:
    """It takes OpenVINO from elsewhere or just goes on. One that only reports the error does not count."""
    steps = list(_steps(handler))
    modules = [node.module or "" for node in steps if isinstance(node, ast.ImportFrom)]
    modules += [node.name for node in steps if isinstance(node, ast.alias)]
    if any(name.partition(".")[0] == "openvino" for name in modules):
        return True
    values = [node.value for node in steps if isinstance(node, (ast.Assign, ast.Return)) and node.value]
    substitutes = any(not isinstance(value, ast.Constant) for value in values)
    goes_on = all(isinstance(node, (ast.Pass, ast.Continue)) for node in handler.body)
    return bool(handler.type and _MISSING & _names([handler.type])) and (substitutes or goes_on)


def _is_test(node: Any) -> bool:
    if isinstance(node, ast.ClassDef):
        is_suite = node.name.startswith("Test") or "TestCase" in _names(node.bases)
        return is_suite and any(isinstance(one, _FUNCTIONS) and _is_test(one) for one in node.body)
    return bool(node.name == "test" or node.name.startswith("test_"))


def _wants_an_error(tree: ast.AST, block: ast.Try) -> bool:
    """It fails if there is no error, or it asserts something about the error."""
    handling = [node for handler in block.handlers for node in ast.walk(handler)]
    flags = {node.id for node in handling if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    later = [node for node in _after(tree, _last_line(block)) if isinstance(node, ast.stmt)]
    leaves = any(isinstance(node, ast.Return) for node in handling)
    if_no_error = [*block.body[1:][-1:], *block.orelse, *(later[:1] if leaves else ())]
    return (
        any(map(_always_fails, if_no_error))
        or any(isinstance(node, ast.Assert) and not _always_fails(node) for node in handling)
        or any(isinstance(node, ast.Assert) and flags & _names([node.test]) for node in later)
    )


def _always_fails(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        failing_exit = _name(node.value) == "exit" and any(map(_constant, node.value.args))
        return failing_exit or _name(node.value) == "fail"
    return isinstance(node, ast.Raise)


def _closes(call: ast.Call) -> bool:
    well = all(_constant(argument) == 0 for argument in call.args)
    return _name(call) in _CLOSING or (_name(call) in ("exit", "quit") and well)


def _around(tree: ast.AST, line: int) -> list[ast.AST]:
    """The nodes that hold a line, outermost first."""
    return [node for node in ast.walk(tree) if getattr(node, "lineno", line + 1) <= line <= _last_line(node)]


def _after(tree: ast.AST, line: int) -> list[ast.AST]:
    """What may run after a line's statement, in its function. In a loop, that is the whole loop too."""
    around = _around(tree, line)
    function = next((node for node in reversed(around) if isinstance(node, _FUNCTIONS)), tree)
    inside = around if function is tree else around[around.index(function) + 1 :]
    statements = [node for node in inside if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    end = max(map(_last_line, statements[:1]), default=line)
    loops = [node for node in inside if isinstance(node, _LOOPS)]
    repeated = [node for loop in loops[:1] for node in _steps(loop)]
    return [*(node for node in _steps(function) if getattr(node, "lineno", 0) > end), *repeated]


def _steps(parent: ast.AST) -> Iterator[ast.AST]:
    """The nodes under a node in their order, without the functions and classes that it only defines."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, _DEFINITIONS):
            yield node
            yield from _steps(node)


def _last_line(node: ast.AST) -> int:
    return getattr(node, "end_lineno", None) or 0


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {_name(node) for one in nodes for node in ast.walk(one)}


def _name(node: ast.AST) -> str:
    """The last part of what a node names or calls."""
    if isinstance(node, ast.Call):
        return "" if isinstance(node.func, ast.Call) else _name(node.func)
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _constant(node: ast.AST) -> object:
    return node.value if isinstance(node, ast.Constant) else None
