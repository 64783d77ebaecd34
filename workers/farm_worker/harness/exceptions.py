"""Records the exception that ends a repro, and shows it as it would look without the harness."""

from __future__ import annotations

import contextlib
import linecache
import os
import re
import sys
from types import ModuleType, TracebackType

from .journal import STAGE_TAG, Journal, shortened

_HARNESS = os.path.dirname(os.path.abspath(__file__)) + os.sep
_LONGEST_CHAIN = 20


def record_exception(journal: Journal, error: BaseException) -> None:
    """Also takes the harness's frames out of its traceback."""
    source = ""
    for link in reversed(_chain(error, implicit=True)):
        frames = _frames_of_the_repro(link.__traceback__)
        link.__traceback__ = None
        for frame in reversed(frames):
            frame.tb_next, link.__traceback__ = link.__traceback__, frame
        if link is error and frames:
            source = linecache.getline(frames[-1].tb_frame.f_code.co_filename, frames[-1].tb_lineno)
    raised = {
        "type": type(error).__name__,
        "message": _message(error),
        "stage": getattr(error, STAGE_TAG, "run"),
        "causes": [described(cause) for cause in _chain(error, implicit=False)[1:]],
        "source": shortened(source.strip()),
        "owner": _owner(error),
    }
    journal.note(raised=raised)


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
        if not traceback.tb_frame.f_code.co_filename.startswith((_HARNESS, "<frozen importlib")):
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
