"""This machine, as a coordinator sees it."""

import os
import sys
from collections.abc import Collection

from farm.records.hosts import Device, DeviceKind, Host
from farm.records.settings import Settings
from farm_worker.devices.access import CPU_ID
from farm_worker.devices.drivers import installed_drivers
from farm_worker.devices.physical import physical_devices
from farm_worker.devices.processor import describe_processor, usable_cores, usable_memory
from farm_worker.devices.trials import try_virtual_gpus
from farm_worker.devices.virtual import VIRTUAL_GPUS

SMALLEST_SHARE = 2 * 2**30
"""Of memory, for each slot. With less, ordinary repros would fail on the default limit."""


def describe_host(
    settings: Settings, *, name: str | None = None, virtual: Collection[str] | None = None
) -> Host:
    """`virtual` names the virtual GPUs to try and list; None is all of them."""
    system, processor, memory = os.uname(), describe_processor(), usable_memory()
    cpu = Device(id=CPU_ID, name="cpu", kind=DeviceKind.CPU, title=processor.title)
    return Host(
        name=name or system.nodename,
        kernel=system.release,
        machine=system.machine,
        isa=processor.isa,
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        slots=max(1, min(usable_cores(), memory // SMALLEST_SHARE)),
        memory=memory,
        devices=(cpu, *physical_devices(settings), *_virtual_devices(settings, virtual)),
        sandboxed=settings.sandbox,
        allows_network=settings.allows_network,
        allows_indexes=settings.allows_indexes,
    )


def _virtual_devices(settings: Settings, names: Collection[str] | None) -> list[Device]:
    # The error about a misspelt name has to list the names that would have worked.
    if names is None or any(name not in VIRTUAL_GPUS for name in names):
        names = VIRTUAL_GPUS
    gpus = [gpu for gpu in VIRTUAL_GPUS.values() if gpu.name in names]
    if not gpus:
        return []
    passed = [
        trial
        for trial in try_virtual_gpus(settings, gpus, installed_drivers(settings, "GPU"))
        if not trial.problem
    ]
    return [
        Device(
            id=gpu.name,
            name=gpu.name,
            kind=gpu.kind,
            virtual=True,
            title=f"{gpu.title} (virtual)",
            drivers=drivers,
        )
        for gpu in gpus
        if (drivers := tuple(trial.installed.driver for trial in passed if trial.gpu is gpu))
    ]
