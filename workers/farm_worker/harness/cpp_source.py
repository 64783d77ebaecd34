"""What a repro's C or C++ source says that it would compile. It is a guess from the text."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Iterable, Iterator

_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp")
_LARGEST_FILE = 1 << 20
_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|^\s*#\s*include[^\n]*""", re.S | re.M
)
_MODEL_CALL = re.compile(r"(?:read|compile|import|query)_model\w*\s*\(")
_COMPILING = re.compile(r"(?:compile|import)_model\w*\s*\(")
_RUNS_ONCE = re.compile(
    r"\s*(?:try|else|(?:else\s+)?if\s*\(.*\))?\s*|.*\bmain\s*\([^()]*\)\s*(?:try\s*)?", re.S
)
# The head of a loop that holds a list in braces ends in a step that starts with its closing bracket.
_REPEATS = re.compile(r"\b(?:for|while|do|goto|define)\b|^\s*\)")
# A statement, or what opens a block. The semicolons in the head of a `for` do not end it.
_STEP = re.compile(r"((?:\bfor\s*\([^;{}]*;[^;{}]*;|[^;{}])*)([;{}]|\Z)")


def holds_model_call(source: str) -> bool:
    return _MODEL_CALL.search(_NOT_CODE.sub(" ", source)) is not None


def most_compilations(sources: Iterable[str]) -> int | None:
    """None if a call is in a loop or outside `main`, where it may run any number of times, or in GenAI."""
    total = 0
    for source in sources:
        once: list[bool] = []
        for text, end in _STEP.findall(_NOT_CODE.sub(" ", source)):
            calls = len(_COMPILING.findall(text))
            if "genai" in text:
                return None
            if calls and not (once and all(once) and not _REPEATS.search(text)):
                return None
            total += calls
            if end == "{":
                once.append(_RUNS_ONCE.fullmatch(text) is not None)
            elif end == "}":
                del once[-1:]
    return total or None


def sources_in(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names if name.endswith(_SUFFIXES)):
            with contextlib.suppress(OSError), open(path, errors="replace") as stream:
                yield stream.read(_LARGEST_FILE)
