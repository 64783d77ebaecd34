"""Puts the harness's hooks into OpenVINO's modules as the repro imports them."""

from __future__ import annotations

import os
import re
from functools import partial
from types import ModuleType

from .observer import Observer
from .patching import Patch, patch_on_import, record_calls
from .torch_backend import hook_backend

_TORCH = "openvino.frontend.pytorch.torchdynamo"


def install_hooks(observer: Observer, *, sample_memory: bool = False) -> None:
    """From now on, every use of OpenVINO in this process goes through the harness."""
    journal, observer.sampler.active = observer.journal, sample_memory
    patches: dict[str, Patch] = {
        "openvino": lambda module: journal.note(version=_installed_version(module)),
        "openvino._pyopenvino": lambda module: journal.note(build=module.get_version()),
        # Not convert_model itself, which a fork server has long since bound to other names.
        "openvino.tools.ovc.convert": lambda module: record_calls(journal, module, "_convert", "convert"),
    }
    if observer.request.repro["kind"] != "prepare":
        patches["openvino._ov_api"] = patches["openvino.runtime.ie_api"] = partial(_hook_api, observer)
        for name in ("backend_utils", "compile", "execute", "backend"):
            patches[f"{_TORCH}.{name}"] = partial(hook_backend, observer)
    patch_on_import(journal, patches)


def _installed_version(module: ModuleType) -> str | None:
    # importlib.metadata would cost more than the whole harness.
    for package in module.__path__:
        for name in os.listdir(os.path.dirname(package)):
            if match := re.fullmatch(r"openvino(?:_nightly)?-([^-]+)\.dist-info", name):
                return match[1]
    return None


def _hook_api(observer: Observer, module: ModuleType) -> None:
    # These import numpy, which a process that never uses OpenVINO should not pay for.
    from .compilations import hook_core
    from .inferences import hook_inferences

    # For some releases both modules exist, and offer the same classes.
    if "_farm_hooked" not in vars(module.Core):
        module.Core._farm_hooked = True
        hook_core(observer, module)
        hook_inferences(observer, module)
