"""What Python's Core needs beside the native witness, which redirects and counts its calls.

The class is changed in place, so every spelling of its import leads here.
"""

from __future__ import annotations

import contextlib
import os
import time
from typing import Any, List

from .observer import Observer
from .patching import Function, around, record_calls
from .rules import PRECISION, printed
from .witness import means_the_cell


class _Devices(List[str]):
    """torch, and careful scripts, ask whether a device is available before they name it."""

    def __contains__(self, name: object) -> bool:
        return (isinstance(name, str) and means_the_cell(name)) or super().__contains__(name)


def hook_core(observer: Observer, core_class: Any) -> None:
    request, journal = observer.request, observer.journal

    def build(original: Function, *args: Any, **kwargs: Any) -> Any:
        compiles, cached, began = journal.header.compiles, _cached(request.cache_folder), time.perf_counter()
        compiled = original(*args, **kwargs)
        if journal.header.compiles != compiles:
            observer.compile_seconds += time.perf_counter() - began
            # For builds whose models cannot say where they came from.
            if request.cache != "off" and not journal.noted("loaded_from_cache"):
                journal.note(loaded_from_cache=bool(cached) and cached == _cached(request.cache_folder))
            if not request.own_program:
                # The witness reports it to the worker. The harness needs it too, to compare outputs.
                with contextlib.suppress(RuntimeError):
                    journal.note(precision=printed(compiled.get_property(PRECISION)))
            with journal.own_work():
                observer.sampler.tick()
        return compiled

    def devices(core: Any) -> list[str]:
        """Hides the host's other cards, which belong to other cells."""
        # At this call the witness looks for the cell's device, and ends the repro if it is not listed.
        core.get_versions(request.plugin)
        return _Devices(dict.fromkeys(("CPU", request.plugin)))

    @around(core_class, "get_versions")
    def _(original: Function, core: Any, device_name: str) -> Any:
        versions = original(core, device_name)
        if len(versions) == 1 and means_the_cell(device_name):
            return dict.fromkeys([device_name], *versions.values())
        return versions

    record_calls(journal, core_class, "read_model", "read")
    for name in ("compile_model", "import_model", "query_model"):
        record_calls(journal, core_class, name, "compile")
    around(core_class, "compile_model")(build)
    around(core_class, "import_model")(build)
    core_class.available_devices = property(devices)
    around(core_class, "get_available_devices")(lambda _, core: devices(core))


def _cached(folder: str) -> list[str]:
    """Each model with the time of its last change, since one that fails to load is written again."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return sorted(f"{one.name} {one.stat().st_mtime_ns}" for one in entries if ".blob" in one.name)
    return []
