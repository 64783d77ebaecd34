"""Makes a script assert what it only prints.

Many reporters print OpenVINO's result beside the right one, and leave the comparing to the reader. Such a
script exits with 0 on every version. Added lines are marked. None is added where the meaning is unsure.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from farm.job.draft.exit_codes import tells_of_the_bug
from farm.job.draft.source import called, conditions, in_handlers, is_print, parsed, texts_in

MARK = "  # added by farm"


_HELPER = f'''\
def assert_same(got, expected, limit):{MARK}
    """Integers must be equal. For floats, the relative L2 error must be within the limit."""
    import numpy as np

    def flat(value):
        value = list(value.values()) if hasattr(value, "keys") else value
        if isinstance(value, (list, tuple)):
            return np.concatenate([flat(one) for one in value] or [[]])
        return np.ravel(value.tolist() if hasattr(value, "tolist") else value)

    got, expected = flat(got), flat(expected)
    kinds = {{got.dtype.kind, expected.dtype.kind}}
    if not kinds <= set("biuf"):
        return print("These values are not numbers, so they were not compared.")
    assert got.size == expected.size, f"wrong size: got {{got.size}} values, expected {{expected.size}}"
    scale = np.linalg.norm(expected[np.isfinite(expected)].astype(float)) or 1e-3
    differs = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
    got, expected = got[differs], expected[differs]
    errors = np.nan_to_num(abs(got.astype(float) - expected), nan=np.inf)
    same = np.linalg.norm(errors) <= limit * scale if "f" in kinds else not differs.any()
    worst = np.argsort(-errors)[:4]
    assert same, f"wrong values: got {{got[worst]}}, expected {{expected[worst]}}"


'''
_REFERENCE = re.compile(
    r"(?<![a-z])(?:expect\w*|ref(?:erence)?|(?:py)?torch|pt|eager|ort|onnx ?(?:runtime|rt)?|numpy|np|"
    r"tensorflow|tf|tflite|keras|jax|paddle|golden|truth|want(?:ed)?)(?![a-z])",
    re.IGNORECASE,
)
_TESTED = re.compile(r"(?<![a-z])(?:open ?vino|ov|actual|got|[gn]pu)(?![a-z])", re.IGNORECASE)
_CPU = re.compile(r"(?<![a-z])cpu(?![a-z])", re.IGNORECASE)
_NO_RESULT = re.compile(
    r"version|time|latency|device|input|dtype|type\b|name|path|error|fail|exception", re.I
)
_DIFFERENCE = re.compile(r"diff|err|delta|deviation|mismatch|mse|mae", re.IGNORECASE)
_AGREEMENTS = ("allclose", "array_equal")


@dataclass(frozen=True, slots=True)
class _Shown:
    """A value that a `print` shows."""

    label: str
    value: ast.expr
    statement: ast.stmt
    scope: ast.AST


def with_assertions(source: str, limit: float) -> str | None:
    """None if the script prints nothing that shows right from wrong. `limit` is a relative L2 error."""
    if (tree := parsed(source)) is None:
        return None
    shown = list(_shown(tree))
    for checks in (_verdicts(tree), _agreements(shown), _differences(shown, limit), _pairs(shown, limit)):
        if found := list(checks):
            return _inserted(source, tree, found)
    return None


def _verdicts(tree: ast.Module) -> Iterator[tuple[ast.stmt, str]]:
    """`print("BUG")` under a condition, or `print("ok" if same else "MISMATCH")`."""

    def is_bad(node: ast.AST) -> str | None:
        return next((" ".join(text.split()) for text in texts_in(node) if tells_of_the_bug(text)), None)

    for node in conditions(tree):
        for branch in (node.body, node.orelse):
            plain = [one for one in _prints(branch) if not _choices(one)]
            if text := next(filter(None, map(is_bad, plain)), None):
                yield plain[-1], f"raise AssertionError({text!r})"
    for statement in _statements(tree):
        for choice in _choices(statement) if isinstance(statement, ast.Expr | ast.Assign) else ():
            yes, no = is_bad(choice.body), is_bad(choice.orelse)
            if bool(yes) != bool(no):
                test = ast.UnaryOp(ast.Not(), choice.test) if yes else choice.test
                yield _next_print(statement, tree), f"assert {ast.unparse(test)}, {yes or no!r}"


def _agreements(shown: list[_Shown]) -> Iterator[tuple[ast.stmt, str]]:
    """`print(np.allclose(got, expected))`."""
    for one in shown:
        value = _definition(one.value, one.scope)
        if isinstance(value, ast.Call) and called(value) == "bool" and value.args:
            value = value.args[0]
        if called(value) in _AGREEMENTS:
            yield one.statement, f"assert {ast.unparse(one.value)}, {ast.unparse(value) + ' is False'!r}"


def _differences(shown: list[_Shown], limit: float) -> Iterator[tuple[ast.stmt, str]]:
    """`print("max diff", abs(got - expected).max())`."""
    done = set()
    for one in shown:
        if _DIFFERENCE.search(one.label or ast.unparse(one.value)) and (sides := _subtracted(one)):
            got, expected = sorted(map(ast.unparse, sides), key=lambda text: _side(text) == "reference")
            if (got, expected, one.scope) not in done:
                done.add((got, expected, one.scope))
                yield one.statement, f"assert_same({got}, {expected}, {limit})"


def _subtracted(one: _Shown) -> tuple[ast.expr, ast.expr] | None:
    value = _definition(one.value, one.scope)
    for part in (
        value,
        *(_definition(name, one.scope) for name in ast.walk(value) if isinstance(name, ast.Name)),
    ):
        for call in (node for node in ast.walk(part) if called(node) in ("abs", "absolute")):
            for node in ast.walk(call):
                if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
                    return node.left, node.right
    return None


def _pairs(shown: list[_Shown], limit: float) -> Iterator[tuple[ast.stmt, str]]:
    """`print("torch:", expected)` and `print("OpenVINO:", got)`, in either order."""
    results = [one for one in shown if not _NO_RESULT.search(f"{one.label} {_outermost_name(one.value)}")]
    sides = [(_side(one.label) or _side(_outermost_name(one.value)), one) for one in results]
    seen = {side for side, _ in sides}
    if not seen >= {"reference", "tested"}:
        # The CPU is the reference for another device, and is under test beside any other reference.
        role = "tested" if "reference" in seen else "reference"
        sides = [(side or (role if _CPU.search(one.label) else None), one) for side, one in sides]
    for got in (one for side, one in sides if side == "tested"):
        alike = [one for side, one in sides if side == "reference" and _are_alike(one, got)]
        if alike:
            expected = min(alike, key=lambda one: abs(one.statement.lineno - got.statement.lineno))
            last = max(got, expected, key=lambda one: one.statement.lineno)
            first = got if last is expected else expected
            if not _is_rebound(first, last):
                yield (
                    last.statement,
                    f"assert_same({ast.unparse(got.value)}, {ast.unparse(expected.value)}, {limit})",
                )


def _are_alike(one: _Shown, other: _Shown) -> bool:
    """Both show values or both a shape, or the same summary of them, in one function."""

    def aspect(shown: _Shown) -> set[str]:
        text = ast.unparse(shown.value)
        return set(re.findall(r"\.(shape|min|max|mean|sum|argmax|std|size)\b|\[[^\[\]]*:", text))

    return one.scope is other.scope and aspect(one) == aspect(other)


def _is_rebound(first: _Shown, last: _Shown) -> bool:
    names = {node.id for node in ast.walk(first.value) if isinstance(node, ast.Name)}
    return any(
        isinstance(node, ast.Name)
        and isinstance(node.ctx, ast.Store)
        and node.id in names
        and first.statement.lineno < node.lineno <= last.statement.lineno
        for node in ast.walk(first.scope)
    )


def _side(text: str) -> str | None:
    if re.search(r"(?i)expect|\bref", text):
        return "reference"
    return "tested" if _TESTED.search(text) else "reference" if _REFERENCE.search(text) else None


def _outermost_name(value: ast.expr) -> str:
    """`ov_out` of `ov_out[0].numpy()`, with an attribute such as `__version__`."""
    names = re.findall(r"[A-Za-z_]\w*", re.split(r"[(\[]", ast.unparse(value))[0])
    if len(names) > 1:
        names = [name for name in names if name not in ("numpy", "np", "torch", "tf")]
    return " ".join(names).replace("_", " ")


def _shown(tree: ast.Module) -> Iterator[_Shown]:
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    scopes: dict[ast.AST, ast.AST] = {node: scope for scope in functions for node in ast.walk(scope)}
    handled = in_handlers(tree)
    label = ""
    for statement in sorted(_prints(list(_statements(tree))), key=lambda one: one.lineno):
        assert isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        # A line of text alone is the heading of the value that the next line shows.
        if any(isinstance(first, ast.Constant | ast.JoinedStr) for first in statement.value.args[:1]):
            label = ""
        for part in (one for arg in statement.value.args for one in _parts(arg)):
            if isinstance(part, ast.Constant):
                label += str(part.value)
            elif statement not in handled:
                yield _Shown(label, part, statement, scopes.get(statement, tree))
                label = ""


def _parts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.JoinedStr):
        return [one.value if isinstance(one, ast.FormattedValue) else one for one in node.values]
    return [] if isinstance(node, ast.Starred) else [node]


def _definition(value: ast.expr, scope: ast.AST) -> ast.expr:
    """What a name was last assigned, above its use. Any other value stands for itself."""
    if not isinstance(value, ast.Name):
        return value
    assigned = [
        node
        for node in ast.walk(scope)
        if isinstance(node, ast.Assign)
        and ast.unparse(node.targets[0]) == value.id
        and node.lineno < value.lineno
    ]
    return max(assigned, key=lambda node: node.lineno).value if assigned else value


def _next_print(statement: ast.stmt, tree: ast.Module) -> ast.stmt:
    """The statement itself, unless a `print` follows it directly. That shows the values."""
    for node in ast.walk(tree):
        body = getattr(node, "body", None)
        if isinstance(body, list) and statement in body and isinstance(statement, ast.Assign):
            return next(iter(_prints(body[body.index(statement) + 1 :][:1])), statement)
    return statement


def _inserted(source: str, tree: ast.Module, checks: list[tuple[ast.stmt, str]]) -> str | None:
    lines = source.split("\n")
    for statement, check in sorted(checks, key=lambda pair: pair[0].lineno, reverse=True):
        before = lines[statement.lineno - 1].encode()[: statement.col_offset].decode()
        if not before.strip():
            lines.insert(statement.end_lineno or statement.lineno, before + check + MARK)
    if any(line.lstrip().startswith("assert_same(") for line in lines):
        first = next(one for one in tree.body if not _is_preamble(one))
        start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
        lines.insert(start - 1, _HELPER[:-1])
    edited = "\n".join(lines)
    return edited if edited != source and parsed(edited) else None


def _is_preamble(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)


def _statements(tree: ast.AST) -> Iterator[ast.stmt]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.stmt))


def _prints(statements: list[ast.stmt]) -> list[ast.stmt]:
    return [one for one in statements if is_print(one)]


def _choices(statement: ast.stmt) -> list[ast.IfExp]:
    return [node for node in ast.walk(statement) if isinstance(node, ast.IfExp)]
