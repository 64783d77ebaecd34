"""What an operator lets this machine offer to a lab."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from farm.records.errors import InputError
from farm.records.hosts import Host
from farm.records.settings import Settings
from farm_worker.environments.pythons import find_pythons
from farm_worker.host import describe_host
from farm_worker.linux import choose_sandbox

LEAST_FREE = 100 * 2**20


@dataclass(frozen=True)
class WorkerOptions:
    devices: tuple[str, ...] = ()
    """Names, ids or kinds, as typed. None at all is every device."""
    slots: int | None = None
    network: bool = False
    indexes: bool = False


def offered_host(settings: Settings, offer: WorkerOptions) -> Host:
    choose_sandbox(settings)
    words = [word.strip().lower() for typed in offer.devices for word in typed.split(",") if word.strip()]
    host = describe_host(settings, named=words or None)
    for word in words:
        if not any(word in (device.id, *device.words) for device in host.devices):
            names = ", ".join(dict.fromkeys(device.name for device in describe_host(settings).devices))
            raise InputError(f'--device: this machine has no "{word}". It has {names}.')
    return host.replace(
        devices=tuple(one for one in host.devices if not words or {one.id, *one.words} & {*words}),
        pythons=find_pythons(settings),
        slots=offer.slots or host.slots,
        allows_network=offer.network,
        allows_indexes=offer.indexes,
    )


def disk_trouble(folders: Iterable[Path]) -> str | None:
    """Why every attempt would fail here."""
    for folder in folders:
        if not os.access(folder, os.W_OK):
            return f"it cannot write to {folder}"
        if shutil.disk_usage(folder).free < LEAST_FREE:
            return f"the disk of {folder} has under {LEAST_FREE >> 20} MiB free"
    return None
