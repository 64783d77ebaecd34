"""Sends a repro's calls on Core to the cell's device. The class is changed in place, so every spelling
of its import, and `openvino.compile_model` too, leads here.
"""

from __future__ import annotations

import contextlib
import functools
import time
from types import ModuleType
from typing import Any, Callable, Dict, List, Mapping, Tuple

from .inferences import mark_on_device
from .observer import Observer
from .patching import around, record_calls
from .redirection import imposed, means_the_cell, portable, redirected
from .request import Request

Method = Callable[..., Any]
Arguments = Tuple[Tuple[Any, ...], Dict[str, Any]]


class _Devices(List[str]):
    """torch, and careful scripts, ask whether a device is available before they name it."""

    observer: Observer

    def __contains__(self, name: object) -> bool:
        self.observer.asked_about(name)
        request = self.observer.request
        return super().__contains__(name) or (isinstance(name, str) and means_the_cell(name, request))


class _Router:
    def __init__(self, observer: Observer, get_property: Method) -> None:
        self._observer = observer
        self._request = observer.request
        self._get_property = get_property

    def route(self, core: Any, name: str) -> str:
        with self._observer.journal.own_work():
            self._observer.asked_about(name)
            if not means_the_cell(name, self._request):
                return name
            device = self._observer.device(functools.partial(self._get_property, core))
            return redirected(name, self._request, device)

    def devices(self, core: Any) -> list[str]:
        """Hides the host's other cards, which belong to other cells."""
        self.route(core, "AUTO")
        devices = _Devices(dict.fromkeys(("CPU", self._request.plugin)))
        devices.observer = self._observer
        return devices

    def aim(self, core: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments | None:
        """Takes the arguments of a call like compile_model(model, device_name, config).

        Gives them as they must be for the cell's device, or None if the call is for another.
        """
        rest = dict(kwargs)
        # Releases differ in what they call these, but not in their order.
        given = [*args, *(rest.pop(key) for key in ("model", "model_stream") if key in rest)]
        device = given[1] if len(given) > 1 else rest.pop("device_name", None)
        config = (
            given[2] if len(given) > 2 else rest.pop("config", None) or rest.pop("properties", None)
        ) or {}
        if not 1 <= len(given) <= 3 or not isinstance(config, Mapping):
            return None
        remote = hasattr(device, "get_device_name")
        name = device.get_device_name() if remote else device or ""
        self._observer.asked_about(name, to_compile=True)
        if not isinstance(name, str) or not means_the_cell(name, self._request):
            return None
        config = {**portable(config, name, self._request), **imposed(self._request)}
        return (given[0], device if remote else self.route(core, name), config), rest


def hook_core(observer: Observer, api: ModuleType) -> None:
    core_class, journal = api.Core, observer.journal
    router = _Router(observer, core_class.get_property)

    def unobserved(original: Method, *args: Any, **kwargs: Any) -> Any:
        """For a call that compiles nothing for the cell's device."""
        with journal.during("compile"):
            result = original(*args, **kwargs)
        journal.loaded()
        return result

    def build(original: Method, core: Any, *args: Any, **kwargs: Any) -> Any:
        with journal.own_work():
            aimed = router.aim(core, args, kwargs)
        if aimed is None:
            return unobserved(original, core, *args, **kwargs)
        journal.note(touched=True)
        cached_before = observer.cached_models()
        began = time.perf_counter()
        try:
            with observer.capture_compiler_log(), journal.during("compile"):
                compiled = original(core, *aimed[0], **aimed[1])
        except Exception as error:
            observer.compile_failed(error)
            raise
        observer.compile_seconds += time.perf_counter() - began
        with journal.own_work():
            mark_on_device(compiled)
            observer.compiled(compiled, cached_before)
        return compiled

    def query(original: Method, core: Any, *args: Any, **kwargs: Any) -> Any:
        with journal.own_work():
            args, kwargs = router.aim(core, args, kwargs) or (args, kwargs)
        return unobserved(original, core, *args, **kwargs)

    around(core_class, "compile_model")(build)
    around(core_class, "import_model")(build)
    around(core_class, "query_model")(query)
    record_calls(journal, core_class, "read_model", "read")
    core_class.available_devices = property(router.devices)
    around(core_class, "get_available_devices")(lambda _, core: router.devices(core))
    _hook_questions(core_class, router, observer.request)


def _hook_questions(core_class: Any, router: _Router, request: Request) -> None:
    def about_a_device(original: Method, core: Any, *args: Any, **kwargs: Any) -> Any:
        if "device_name" in kwargs and isinstance(kwargs["device_name"], str):
            kwargs["device_name"] = router.route(core, kwargs["device_name"])
        elif args and args[0] and isinstance(args[0], str):
            args = (router.route(core, args[0]), *args[1:])
        return original(core, *args, **kwargs)

    @around(core_class, "get_property")
    def _get(original: Method, core: Any, *args: Any, **kwargs: Any) -> Any:
        of_the_core = len(args) + len(kwargs) == 1
        return (
            original(core, *args, **kwargs)
            if of_the_core
            else about_a_device(original, core, *args, **kwargs)
        )

    @around(core_class, "set_property")
    def _set(original: Method, core: Any, *args: Any, **kwargs: Any) -> Any:
        given = [*args, *(kwargs[key] for key in ("device_name", "properties", "property") if key in kwargs)]
        if len(given) != 2 or not isinstance(given[0], str) or not means_the_cell(given[0], request):
            return original(core, *args, **kwargs)
        name, settings = given
        # Whatever makes no sense is for OpenVINO to refuse in its own words.
        with contextlib.suppress(TypeError, ValueError):
            settings = portable(dict([settings] if isinstance(settings, tuple) else settings), name, request)
        return original(core, router.route(core, name), settings)

    @around(core_class, "get_versions")
    def _versions(original: Method, core: Any, device_name: str) -> Any:
        versions = about_a_device(original, core, device_name)
        if len(versions) == 1 and means_the_cell(device_name, request):
            return dict.fromkeys([device_name], *versions.values())
        return versions

    for name in ("get_default_context", "create_context"):
        around(core_class, name)(about_a_device)
