"""Describes an exception for the journal, and shows it as it would look without the harness."""

from __future__ import annotations

import contextlib
import linecache
import re
import sys
from types import ModuleType, TracebackType

from . import own_code
from .journal import STAGE_TAG, Journal, shortened

_LONGEST_CHAIN = 20
_OPENVINOS_WORDS = re.compile(r"Exception from \S+:\d|Check '.*' failed at |\bopenvino\.\w|\bov::")
_RAISE = re.compile(r"(?:^|[:;])\s*raise\b")
_RAISE_IN_A_BLOCK = re.compile(r"(?:^\s|:)\s*raise\b")


def record_exception(journal: Journal, error: BaseException) -> None:
    """For the exception that ends a process. Also takes the harness's frames out of its traceback."""
    for link in _chain(error, implicit=True):
        frames = _frames_of_the_repro(link.__traceback__)
        link.__traceback__ = None
        for frame in reversed(frames):
            frame.tb_next, link.__traceback__ = link.__traceback__, frame
    with journal.own_work():
        note_what_is_left(journal, error)
        journal.note(raised=facts_of(journal, error))


def facts_of(journal: Journal, error: BaseException) -> dict[str, object]:
    """The fields of a `Raised`."""
    stack = own_code.stack_of(error)
    if not journal.noted("called"):
        own_code.note_calls(journal, stack)
    callers = [place for place in stack if not own_code.is_standard(place[0])] or stack
    line = linecache.getline(*callers[-1]) if callers else ""
    # A pool gives each error its traceback as a cause.
    causes = [one for one in _chain(error, implicit=False)[1:] if "RemoteTraceback" not in type(one).__name__]
    return {
        "type": type(error).__name__,
        "message": _message(error),
        "stage": getattr(error, STAGE_TAG, "run"),
        "causes": [described(cause) for cause in causes],
        "source": shortened(line.strip()),
        "owner": _owner(error),
        "origin": _origin(journal, error, stack, line),
        "last_step": own_code.only_closes_after(stack),
    }


def note_what_is_left(journal: Journal, error: BaseException) -> None:
    """Where inferences are skipped, an error may keep the repro from compiling its other models."""
    if own_code.may_compile_after(own_code.stack_of(error)):
        journal.note(compiles_left=True)


def _origin(journal: Journal, error: BaseException, stack: own_code.Stack, line: str) -> str:
    in_own_code = bool(stack) and own_code.is_own(stack[-1][0])
    # Native code leaves no frame, and OpenVINO's raises RuntimeError. So does torch's.
    native = type(error) is RuntimeError and in_own_code and not _RAISE.search(line)
    if (native and "torch" not in sys.modules) or any(
        map(_comes_from_openvino, _chain(error, implicit=True))
    ):
        return "openvino"
    # In a repro that only builds a graph, `if wrong: raise` is the check that it was written for.
    checks_a_graph = journal.noted("version") and not journal.noted("holds_model_call")
    checks_a_graph = checks_a_graph and in_own_code and _RAISE_IN_A_BLOCK.search(line)
    asserts = isinstance(error, AssertionError) or type(error).__name__ == "Failed"  # As in `pytest.fail`.
    return "assertion" if asserts or (checks_a_graph and not journal.noted("called")) else "repro"


def _comes_from_openvino(error: BaseException) -> bool:
    return (
        getattr(error, STAGE_TAG, "run") != "run"
        or any(own_code.is_openvinos(path) for path, _ in own_code.stack_of(error))
        or _OPENVINOS_WORDS.search(_message(error)) is not None
    )


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {_message(error)}"


def _message(error: BaseException) -> str:
    with contextlib.suppress(Exception):
        return shortened(str(error))
    return ""


def _chain(error: BaseException, *, implicit: bool) -> list[BaseException]:
    chain = [error]
    while len(chain) < _LONGEST_CHAIN:
        deeper = chain[-1].__cause__ or (chain[-1].__context__ if implicit else None)
        if deeper is None:
            break
        chain.append(deeper)
    return chain


def _frames_of_the_repro(traceback: TracebackType | None) -> list[TracebackType]:
    frames = []
    while traceback:
        if not traceback.tb_frame.f_code.co_filename.startswith((own_code.HARNESS, "<frozen importlib")):
            frames.append(traceback)
        traceback = traceback.tb_next
    return frames


def _owner(error: BaseException) -> str:
    if isinstance(error, ImportError):
        return error.name or ""
    if not isinstance(error, AttributeError):
        return ""
    holder = getattr(error, "obj", None)
    if isinstance(holder, ModuleType):
        return holder.__name__
    if holder is not None:
        return str((holder if isinstance(holder, type) else type(holder)).__module__)
    # Before Python 3.10, only the message says whose attribute it was.
    match = re.match(r"(?:partially initialized )?(module |type object )?'([\w.]+)'", _message(error))
    if not match:
        return ""
    if match[1] == "module ":
        return match[2]
    if "." in match[2]:
        return match[2].rpartition(".")[0]
    apis = [sys.modules.get(name) for name in ("openvino", "openvino.runtime")]
    return "openvino" if any(api and match[2] in vars(api) for api in apis) else ""
