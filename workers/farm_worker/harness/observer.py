"""Finds the cell's device, and records what one process compiles and infers on it."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any, Callable, ContextManager

from .journal import COMPILES, INFERENCES, NAN_INFERENCES, Journal
from .memory import Sampler
from .redirection import PRECISION, other_accelerator
from .request import Request

GetProperty = Callable[[str, str], Any]
_TIMED_INFERENCES = 10


class Observer:
    def __init__(self, request: Request, journal: Journal) -> None:
        self.request = request
        self.journal = journal
        self.sampler = Sampler(journal)
        self.capture_compiler_log: Callable[[], ContextManager[None]] = contextlib.nullcontext
        self.compile_seconds = 0.0
        self._device: str | None = None
        self._executed_on: dict[str, None] = {}
        self._loaded_from_cache = False

    def device(self, get_property: GetProperty) -> str:
        """OpenVINO's name for the cell's device. Ends the repro if this build does not list it."""
        if self._device is None:
            self._device = "CPU" if self.request.plugin == "CPU" else self._find_accelerator(get_property)
            self.journal.note(device_name=_asked(get_property, self._device, "FULL_DEVICE_NAME"))
        return self._device

    def asked_about(self, name: object, *, to_compile: bool = False) -> None:
        """The repro has named a device. If it needs one that this cell must not replace, it ends here."""
        other = other_accelerator(name, self.request) if isinstance(name, str) else None
        if other and to_compile:
            self.journal.end(needs_device=other)
        if other and self.request.plugin == "CPU":
            self.journal.note(needs_device=other)
        elif to_compile and (missed := self.journal.noted("needs_device")):
            self.journal.note(needs_device="", missed_device=missed)

    def compiled(self, model: Any, cached_before: list[str]) -> None:
        self.journal.loaded()
        self.journal.count(COMPILES)
        devices = _asked(model.get_property, "EXECUTION_DEVICES") or ()
        self._executed_on.update(dict.fromkeys([devices] if isinstance(devices, str) else devices))
        self.journal.note(devices=list(self._executed_on), compiler_log="")
        precision = _asked(model.get_property, PRECISION)
        if precision is not None:
            name = precision if isinstance(precision, str) else precision.get_type_name()
            self.journal.note(precision=name if name in ("f32", "f16", "bf16") else "dynamic")
        if self.request.cache != "off":
            loaded = _asked(model.get_property, "LOADED_FROM_CACHE")
            if loaded is None:
                loaded = bool(cached_before) and cached_before == self.cached_models()
            self._loaded_from_cache |= bool(loaded)
            self.journal.note(loaded_from_cache=self._loaded_from_cache)
        self.sampler.tick()

    def compile_failed(self, error: Exception) -> None:
        request = self.request
        refusal = rf"(?:Wrong|Invalid|Unsupported|Unsupp?orted) [^\n]*{PRECISION}|doesn't support BF16"
        if request.precision and re.search(refusal, str(error)):
            self.journal.end(obstacle=f"this build does not offer {request.precision} on {request.device}")

    def cached_models(self) -> list[str]:
        """Each with the time of its last change, since a model that fails to load is written again."""
        with contextlib.suppress(OSError), os.scandir(self.request.cache_folder) as entries:
            return sorted(f"{one.name} {one.stat().st_mtime_ns}" for one in entries if ".blob" in one.name)
        return []

    def before_inference(self) -> None:
        if self.request.compile_only:
            self.journal.end(stopped=True)

    def time_and_end(self, infer: Callable[[], object]) -> None:
        """For `check: speed`, the repro's first inference is the one that is measured."""
        import timeit

        with self.journal.during("infer"):
            latency = min(timeit.repeat(infer, number=1, repeat=_TIMED_INFERENCES))
        self.inferred(made_nan=False)
        self.journal.end(timing={"latency": latency, "compile": self.compile_seconds}, stopped=True)

    def inferred(self, *, made_nan: bool) -> None:
        self.journal.succeeded()
        self.journal.count(INFERENCES)
        if made_nan:
            self.journal.count(NAN_INFERENCES)
        self.sampler.tick()

    def _find_accelerator(self, get_property: GetProperty) -> str:
        from . import opencl

        request, plugin = self.request, self.request.plugin
        if plugin == "GPU":
            self.capture_compiler_log = opencl.attach(self.journal, virtual=request.virtual)
        with self.journal.during("compile"):
            listed = _asked(get_property, plugin, "AVAILABLE_DEVICES") or ()
        names = [f"{plugin}.{number}" for number in listed] if len(listed) > 1 else [plugin] * len(listed)
        if not request.virtual:
            names = pick_card(names, request, get_property)
        if not names:
            self.journal.end(obstacle=f"this build does not list {request.device}")
        if plugin == "NPU":
            version = _asked(get_property, names[0], "NPU_DRIVER_VERSION")
            library = opencl.loaded_library(r"libze_intel_[nv]pu")
            self.journal.note(driver_version=version and str(version), driver_library=library)
        return names[0]


def pick_card(names: list[str], request: Request, get_property: GetProperty) -> list[str]:
    """The listed names that are the cell's physical card. `GPU.1` is not stable between drivers."""
    answers = {name: _is_the_card(name, request, get_property) for name in names}
    if list(answers.values()) == [None]:
        return names
    return [name for name, answer in answers.items() if answer]


def _is_the_card(name: str, request: Request, get_property: GetProperty) -> bool | None:
    """None if this build cannot say."""
    address = request.pci and _asked(get_property, name, "DEVICE_PCI_INFO")
    if request.pci and hasattr(address, "bus"):
        place: Any = address
        numbers = [int(number, 16) for number in re.split("[:.]", request.pci)]
        return numbers == [place.domain, place.bus, place.device, place.function]
    uuid = str(_asked(get_property, name, "DEVICE_UUID") or "").replace("-", "").lower()
    if request.uuid and uuid.strip("0"):
        return uuid == request.uuid.replace("-", "").lower()
    return None


def _asked(get_property: Callable[..., Any], *arguments: str) -> Any:
    """None if this build or plugin has no such property."""
    with contextlib.suppress(Exception):
        return get_property(*arguments)
    return None
