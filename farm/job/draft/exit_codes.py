"""Reads what a script's exit code means. Some exit with 0 if they show the bug, and with 1 if they do not."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from farm.job.draft.source import called, conditions, in_handlers, is_print, parsed, texts_in

_MARK = "  # changed by farm: 0 now means that it works"
_EXITS = ("exit", "SystemExit")
_VERDICT = re.compile(r"\b(?:BUG|MISMATCH|FAIL(?:ED)?|WRONG|INCORRECT)\b|(?i:\breproduced\b|bug confirmed)")
_DENIAL = re.compile(r"\b(?:no|not|fixed)\b", re.IGNORECASE)
_NOT_SHOWN = re.compile(
    r"\bnot?[ _](?:\w+ )?(?:reproduc|bug|trigger|observ|detect|mismatch)|\bfixed\b|\bmatch|\bok\b",
    re.IGNORECASE,
)
_FOUND = re.compile(r"(?:is_|has_|any_|found_)?(?:bugs?|reproduced|mismatch)(?:_\w+)?", re.IGNORECASE)


def tells_of_the_bug(text: str) -> bool:
    """As `BUG: wrong sum` does. What follows the first colon may well hold a "not"."""
    return bool(_VERDICT.search(text)) and not _DENIAL.search(text.partition(":")[0])


def checks_itself(tree: ast.Module) -> bool:
    """An exit or a `raise` counts only under a condition, and not as the answer to another exception."""
    guarded = {one for node in conditions(tree) for one in ast.walk(node)}
    for node in set(ast.walk(tree)) - in_handlers(tree):
        code = _code(node, returns=False)
        if isinstance(node, ast.Assert) or called(node).startswith("assert"):
            return True
        if code is None and isinstance(node, ast.Raise) and node in guarded:
            return True
        if code and (not isinstance(code, ast.Constant) or (code.value and node in guarded)):
            return True
    return False


def with_usual_exit_codes(source: str) -> str | None:
    """None unless the script exits with 0 on the bug."""
    if (tree := parsed(source)) is None:
        return None
    returns = re.search(r"(?:exit|SystemExit)\(\w+\(\)\)", source) is not None
    endings = list(_endings(tree, returns=returns))
    shown = [code for code, text in endings if code.value == 0 and tells_of_the_bug(text)]
    absent = [code for code, text in endings if code.value != 0 and _NOT_SHOWN.search(text)]
    swaps: dict[ast.expr, str] = dict.fromkeys(shown, "1") | dict.fromkeys(absent if shown else [], "0")
    for node in ast.walk(tree):
        match _code(node, returns=returns):
            case ast.IfExp(test=ast.Name(id=name), body=ast.Constant(0)) as choice if _FOUND.fullmatch(name):
                swaps[choice] = f"1 if {name} else 0"
    lines = source.split("\n")
    for old, new in swaps.items():
        if old.lineno != old.end_lineno:
            return None
        line = lines[old.lineno - 1].encode()
        lines[old.lineno - 1] = (
            line[: old.col_offset].decode() + new + line[old.end_col_offset :].decode() + _MARK
        )
    return "\n".join(lines) if swaps else None


def _endings(tree: ast.Module, *, returns: bool) -> Iterator[tuple[ast.Constant, str]]:
    """Each constant exit code, with what is printed just before it."""
    for body in (getattr(node, name, None) for node in ast.walk(tree) for name in ("body", "orelse")):
        for before, last in pairwise(body if isinstance(body, list) else ()):
            if is_print(before) and isinstance(code := _code(last, returns=returns), ast.Constant):
                yield code, " ".join(texts_in(before))


def _code(node: ast.AST, *, returns: bool) -> ast.expr | None:
    """The exit code that a statement gives. With `returns`, the script exits with what a function returns."""
    match node:
        case ast.Expr(value=ast.Call(args=[code]) as call) | ast.Raise(exc=ast.Call(args=[code]) as call):
            return code if called(call) in _EXITS else None
        case ast.Return(value=result) if returns:
            return result
    return None
