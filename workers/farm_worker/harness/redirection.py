"""Which device a repro's device name means in a cell, and which settings go with it. Pure."""

from __future__ import annotations

import re
from typing import Any, Mapping

from .request import Request

PRECISION = "INFERENCE_PRECISION_HINT"
_GROUPS = ("HETERO", "MULTI", "BATCH")
_MEMBER = re.compile(r"(GPU|NPU|CPU)(?:\.[\w.]+)?")

# Settings that one plugin alone accepts. They would fail a repro only because the harness moved it.
_OWN_SETTINGS = {
    "CPU": re.compile(
        r"CPU_.*|AFFINITY|INFERENCE_NUM_THREADS|ENABLE_HYPER_THREADING|SCHEDULING_CORE_TYPE|ENFORCE_BF16"
    ),
    "GPU": re.compile(r"GPU_.*|MODEL_PRIORITY"),
    "NPU": re.compile(r"NPUW?_.*|MODEL_PRIORITY"),
    "AUTO": re.compile(
        r"MULTI_DEVICE_PRIORITIES|ENABLE_(STARTUP|RUNTIME)_FALLBACK|DEVICE_BIND_BUFFER|SCHEDULE_POLICY"
        r"|MODEL_PRIORITY|DEVICE_PROPERTIES"
    ),
}


def other_accelerator(name: str, request: Request) -> str | None:
    """`GPU` or `NPU`, if a name asks for it and the job does not let the cell's device stand in."""
    # "AUTO:-GPU" leaves the GPU out.
    asked: list[str] = re.findall(r"(?:^|[:,])(GPU|NPU)\b", name)
    return asked[0] if request.own_device and asked and request.plugin not in asked else None


def means_the_cell(name: str, request: Request) -> bool:
    if other_accelerator(name, request):
        return False
    family = _family(name)
    if family in _GROUPS:
        return any(means_the_cell(member[0], request) for member in _MEMBER.finditer(name))
    if family == "CPU":
        return request.plugin == "CPU" or bool(request.repro.get("replace_cpu"))
    return family in ("GPU", "NPU", "AUTO", "")


def redirected(name: str, request: Request, device: str) -> str:
    """Takes a name that means the cell, and OpenVINO's name for the cell's device."""
    if _family(name) not in _GROUPS:
        return device
    group, _, members = name.partition(":")
    members = _MEMBER.sub(lambda member: device if means_the_cell(member[0], request) else member[0], members)
    return f"{group}:{','.join(dict.fromkeys(members.split(',')))}"


def portable(settings: Mapping[Any, Any], name: str, request: Request) -> dict[Any, Any]:
    """A repro's settings for the device that it named, less those that cannot follow it to the cell's."""
    family = _family(name) or "AUTO"
    kept = {key: value for key, value in settings.items() if key != "DEVICE_ID"}
    if family == request.plugin or family in _GROUPS:
        return kept
    if family == "AUTO" and "CUMULATIVE" in str(kept.get("PERFORMANCE_HINT")):
        kept["PERFORMANCE_HINT"] = "THROUGHPUT"
    foreign = _OWN_SETTINGS[family]
    return {key: value for key, value in kept.items() if not foreign.fullmatch(str(key))}


def imposed(request: Request) -> dict[str, str]:
    """What the job sets explicitly, which beats the repro's own settings."""
    settings = dict(request.config)
    if request.precision:
        settings[PRECISION] = request.precision
    if request.cache != "off":
        settings["CACHE_DIR"] = request.cache_folder
    return settings


def _family(name: str) -> str:
    return re.split("[.:]", name, maxsplit=1)[0]
