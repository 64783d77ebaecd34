"""On Windows, the part of the native witness that records and redirects the calls to OpenVINO.

It patches the Python classes, beneath the harness's other hooks. A Windows cell has the CPU or a virtual NPU.
"""

from __future__ import annotations

import contextlib
import json
import re
from functools import partial
from types import ModuleType
from typing import Any

from . import virtual_npu, witness
from .journal import Journal
from .observer import Observer
from .patching import Function, Patch, around
from .rules import printed
from .windows_inferences import hook_requests

_DEVICE = re.compile(r"(CPU|GPU|NPU|AUTO|HETERO|MULTI|BATCH)($|[.:])")
_INFERENCES_OF_GENAI = (
    "generate",
    "infer",
    "encode",
    "decode",
    "step",
    "embed_query",
    "embed_documents",
    "rerank",
)


def hook_api(observer: Observer, api: ModuleType) -> None:
    calls = _CoreCalls(observer, api)
    around(api.Core, "compile_model")(partial(calls.load, "model", True))
    around(api.Core, "import_model")(partial(calls.load, "model_stream", True))
    around(api.Core, "query_model")(partial(calls.load, "model", False))
    for name in ("get_property", "set_property", "get_versions", "get_default_context", "create_context"):
        around(api.Core, name)(partial(calls.ask, name))
    if observer.request.virtual:
        virtual_npu.hook_requests(api)
    else:
        hook_requests(observer, api)


def other_patches(observer: Observer) -> dict[str, Patch]:
    """For the packages that call OpenVINO from C++."""
    journal = observer.journal
    return {
        "openvino_genai": partial(_hook_genai, observer),
        "onnxruntime": lambda _: journal.note(hidden_work=True),
    }


def _end_on(journal: Journal, verb: str, subject: str) -> None:
    for rule in witness.in_python().rules(verb, subject):
        journal.end(**json.loads(rule.first))


def _aim(journal: Journal, name: str) -> str | None:
    """Where a compilation for this name goes, if that is the cell's device."""
    _end_on(journal, "end-compiling", name)
    witness.in_python().before_compiling()
    witness.in_python().device_named(name)
    return witness.in_python().redirected(name)


class _CoreCalls:
    def __init__(self, observer: Observer, api: ModuleType) -> None:
        self._request, self._journal, self._api = observer.request, observer.journal, api
        self._witness = witness.in_python()
        self._get_property = api.Core.get_property

    def load(self, key: str, compiles: bool, original: Function, core: Any, *args: Any, **kwargs: Any) -> Any:
        given = {**dict(zip((key, "device_name", "config"), args)), **kwargs}
        name, config = given.get("device_name") or "", given.get("config") or {}
        if not (isinstance(name, str) and isinstance(config, dict) and len(args) <= 3):
            return original(core, *args, **kwargs)
        device = _aim(self._journal, name)
        if device is None or self._stays_for_its_text(name, given.get(key)):
            return original(core, *args, **kwargs)
        self._find_device(core)
        self._journal.header.touched += compiles
        given.update(device_name=device, config=self._witness.edited(config, name, impose=True))
        try:
            result = original(core, **given)
        except RuntimeError as error:
            _end_on(self._journal, "end-failed", str(error))
            if self._request.virtual:
                with self._journal.own_work():
                    virtual_npu.note_refused(self._journal, self._api, given.get("model"))
            raise
        if compiles:
            self._note_compiled(result)
        return result

    def ask(self, method: str, original: Function, core: Any, *args: Any, **kwargs: Any) -> Any:
        if "device_name" in kwargs:
            args = (kwargs.pop("device_name"), *args)
        name = args[0] if args and isinstance(args[0], str) else ""
        if name:
            self._witness.device_named(name)
        device = name and self._witness.redirected(name)
        if not device:
            return original(core, *args, **kwargs)
        self._find_device(core)
        rest = [
            self._witness.edited(one, name, impose=False) if isinstance(one, dict) else one
            for one in args[1:]
        ]
        call = partial(original, core, device, *rest, **kwargs)
        if self._request.virtual and method not in ("set_property", "get_versions"):
            return virtual_npu.answer(self._request, [*rest, *kwargs.values()], call)
        return call()

    def _stays_for_its_text(self, name: str, model: Any) -> bool:
        if not (any(self._witness.rules("leave-text", name)) and hasattr(model, "inputs")):
            return False
        return any(port.element_type.get_type_name() == "string" for port in (*model.inputs, *model.outputs))

    def _find_device(self, core: Any) -> None:
        if self._journal.noted("device_name"):
            return
        if self._request.virtual:
            virtual_npu.require_compiler(self._journal)
            self._journal.note(device_name=self._request.device)
        else:
            with contextlib.suppress(RuntimeError):
                self._journal.note(device_name=self._get_property(core, "CPU", "FULL_DEVICE_NAME"))

    def _note_compiled(self, compiled: Any) -> None:
        self._journal.header.compiles += 1
        compiled._farm_on_device = True
        for rule in self._witness.rules("report"):
            with contextlib.suppress(RuntimeError, TypeError):
                self._journal.note(compiled={rule.first: printed(compiled.get_property(rule.first))})


def _hook_genai(observer: Observer, module: ModuleType) -> None:
    """GenAI compiles in the calls that take a device. farm sees those and the inferences, but not inside."""
    journal = observer.journal

    def is_a_device(value: Any) -> bool:
        return isinstance(value, str) and _DEVICE.match(value) is not None

    def compile_for(original: Function, *args: Any, **kwargs: Any) -> Any:
        names = list(filter(is_a_device, (*args, *kwargs.values())))
        aimed = {name: device for name in names if (device := _aim(journal, name))}
        if not aimed:
            return original(*args, **kwargs)
        if observer.request.virtual:
            journal.end(obstacle="GenAI needs a real NPU. Give the job one of its models instead")
        args = tuple(aimed.get(one, one) if is_a_device(one) else one for one in args)
        kwargs = {key: aimed.get(one, one) if is_a_device(one) else one for key, one in kwargs.items()}
        journal.header.touched += 1
        with journal.during("compile"):
            result = original(*args, **witness.in_python().edited(kwargs, names[0], impose=True))
        journal.header.compiles += 1
        journal.loaded()
        return result

    def infer(original: Function, *args: Any, **kwargs: Any) -> Any:
        if observer.request.compile_only:
            witness.in_python().before_inference(True)
        with journal.during("infer"):
            result = original(*args, **kwargs)
        journal.header.inferences += 1
        journal.succeeded()
        return result

    for owner in {one for one in vars(module).values() if isinstance(one, type)}:
        # pybind11 puts each overload's signature into the docstring.
        names = [name for name in ("__init__", "compile") if "device: str" in str(_doc_of(owner, name))]
        for name in names:
            around(owner, name)(compile_for)
        for name in _INFERENCES_OF_GENAI if names else ():
            around(owner, name)(infer)
    journal.note(hidden_work=True)


def _doc_of(owner: type, name: str) -> str | None:
    return getattr(owner, name).__doc__ if name in vars(owner) else None
