"""Catches OpenVINO's backend for torch.compile when it falls back to eager, which it does in silence."""

from __future__ import annotations

import operator
import os
import sys
from types import ModuleType
from typing import Any

from .exceptions import described
from .observer import Observer
from .patching import Function, around


def hook_backend(observer: Observer, module: ModuleType) -> None:
    """Takes any of the backend's modules, and wraps what that one has."""
    journal = observer.journal

    def fell_back(error: BaseException | None) -> None:
        if error is not None:
            print(f"farm: torch.compile fell back to eager after {described(error)}", file=sys.stderr)
        # The first error is the likeliest cause of the others.
        if not journal.noted("fell_back"):
            journal.note(fell_back="" if error is None else described(error))

    @around(module, "_get_device")
    def _device(original: Function, *args: Any, **kwargs: Any) -> Any:
        options = args[0] if args else kwargs.get("options")
        named = "device" in (options or ()) or "OPENVINO_TORCH_BACKEND_DEVICE" in os.environ
        return original(*args, **kwargs) if named else observer.request.plugin

    @around(module, "openvino_execute")
    def _execute(original: Function, *args: Any, **kwargs: Any) -> Any:
        try:
            with journal.during("convert"):
                results = original(*args, **kwargs)
        except Exception as error:
            fell_back(error)
            raise
        journal.note(torch_ran=True)
        return results

    @around(module, "execute_cached")
    def _execute_cached(original: Function, *args: Any) -> Any:
        results = original(*args)
        journal.note(torch_ran=True)
        return results

    @around(module, "partition_graph")
    def _partition(original: Function, *args: Any, **kwargs: Any) -> Any:
        partitioned = original(*args, **kwargs)
        nodes = partitioned.graph.nodes
        if any(node.op == "call_function" and node.target is not operator.getitem for node in nodes):
            fell_back(None)
        return partitioned

    @around(module, "compile_fx")
    def _inductor(_: Function, graph: Any, *args: Any, **kwargs: Any) -> Any:
        # The backend calls this from its `except`. Inductor needs a C++ compiler, and without one
        # its own error would hide the one that matters.
        fell_back(sys.exc_info()[1])
        return graph.forward
