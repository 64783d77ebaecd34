"""Questions about Python source that a stranger wrote. It is parsed, and never run."""

import ast
import builtins
import warnings
from collections.abc import Iterator

_ALWAYS_THERE = {*dir(builtins), "__file__"}


def parse(source: str) -> ast.Module:
    """Raises SyntaxError for anything that Python would not start to run."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(source, "repro.py", "exec", dont_inherit=True)
            return ast.parse(source)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from None


def parsed(source: str) -> ast.Module | None:
    try:
        return parse(source)
    except SyntaxError:
        return None


def bound_names(tree: ast.AST) -> set[str]:
    """In any scope."""
    return {name for node in ast.walk(tree) for name in _bound_by(node)}


def missing_names(tree: ast.AST) -> set[str]:
    """Those that it uses and binds nowhere."""
    bound = bound_names(tree)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return set() if "*" in bound else used - bound - _ALWAYS_THERE


def texts_in(tree: ast.AST) -> list[str]:
    nodes = ast.walk(tree)
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def called(node: ast.AST) -> str:
    """The last part of the name that a call calls. Empty for anything else."""
    return str(getattr(node.func, "attr", getattr(node.func, "id", ""))) if isinstance(node, ast.Call) else ""


def is_print(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and called(statement.value) == "print"


def conditions(tree: ast.AST) -> list[ast.If]:
    """Without `if __name__ == "__main__"`."""
    branches = (node for node in ast.walk(tree) if isinstance(node, ast.If))
    return [node for node in branches if "__name__" not in ast.unparse(node.test)]


def in_handlers(tree: ast.AST) -> set[ast.AST]:
    """All that stands under an `except`."""
    return {one for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler) for one in ast.walk(node)}


def _bound_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
            yield name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            yield name
        case ast.alias(name=name, asname=short):
            yield short or name.partition(".")[0]
