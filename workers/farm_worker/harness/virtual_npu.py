"""What a script needs around a virtual NPU, which is a compiler with no device behind it."""

from __future__ import annotations

import contextlib
import glob
import os
import sys
from types import ModuleType
from typing import Any, Callable, Sequence

from . import witness
from .graphs import NO_WORK
from .journal import Journal
from .patching import Function, around
from .request import Request

_MOST_LAYERS = 500


def require_compiler(journal: Journal) -> None:
    libraries = os.path.join(glob.escape(sys.modules["openvino"].__path__[0]), "libs")
    if not glob.glob(os.path.join(libraries, "openvino_intel_npu_compiler*")):
        journal.end(obstacle="this build does not hold the NPU's compiler")


def answer(request: Request, arguments: Sequence[Any], ask: Callable[[], Any]) -> Any:
    """Scripts often print what the NPU is before they use it."""
    platform = request.config["NPU_PLATFORM"]
    known = {
        "FULL_DEVICE_NAME": "Intel(R) AI Boost",
        "DEVICE_ARCHITECTURE": platform,
        "AVAILABLE_DEVICES": [platform],
    }
    name = str(arguments[0]) if arguments else "a context"
    try:
        return known[name] if name in known else ask()
    except RuntimeError:
        # Releases word this differently, and some as if they lacked the property.
        raise RuntimeError(f"No available devices to ask for {name}") from None


def note_refused(journal: Journal, api: ModuleType, model: Any) -> None:
    """Describes a model that did not compile. The compiler often names only shapes, and not the layer."""
    if isinstance(model, (str, os.PathLike)):
        with contextlib.suppress(RuntimeError):
            model = api.Core.__base__().read_model(str(model))
    if not hasattr(model, "get_ordered_ops"):
        return
    layers: dict[tuple[str, ...], dict[str, Any]] = {}
    for node in model.get_ordered_ops():
        kind = node.get_type_name()
        if kind not in NO_WORK and len(layers) < _MOST_LAYERS:
            shapes = [str(port.get_partial_shape()) for port in (*node.inputs(), *node.outputs())]
            layers.setdefault(
                (kind, *shapes), {"name": node.get_friendly_name(), "type": kind, "shapes": shapes}
            )
    dynamic = [
        f"{min(port.get_names(), default='')}{port.get_partial_shape()}"
        for port in model.inputs
        if port.get_partial_shape().is_dynamic
    ]
    journal.note(refused_model={"layers": list(layers.values()), "dynamic_inputs": dynamic})


def hook_requests(api: ModuleType) -> None:
    """OpenVINO refuses to make a request for a model that has no device."""

    @around(api.CompiledModel, "create_infer_request")
    def _(original: Function, compiled: Any) -> Any:
        return _IdleRequest(api, compiled) if hasattr(compiled, "_farm_on_device") else original(compiled)

    @around(api.AsyncInferQueue, "__init__")
    def _queue(original: Function, queue: Any, model: Any, *args: Any, **kwargs: Any) -> None:
        if hasattr(model, "_farm_on_device"):
            witness.in_python().before_inference(True)
        original(queue, model, *args, **kwargs)


class _IdleRequest:
    """Its inferences give zeros, so that a script can go on to its other models. Other uses end the repro."""

    def __init__(self, api: ModuleType, compiled: Any) -> None:
        self._api, self._compiled = api, compiled

    def infer(self, *_: Any, **__: Any) -> Any:
        import numpy as np

        witness.in_python().before_inference(False)
        zeros = {}
        for port in self._compiled.outputs:
            sizes = [max(size.get_min_length(), size.is_dynamic) for size in port.get_partial_shape()]
            zeros[port] = np.zeros(sizes, port.get_element_type().to_dtype())
        self.results = self._api.OVDict(zeros)
        return self.results

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        witness.in_python().before_inference(True)
