"""Turns on the hardware, as file locks: they hold between processes, and end with their holders."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from urllib.parse import quote

from farm.packages.waiting import try_lock
from farm.records.hosts import Device
from farm_worker.stopping import check

_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.025


@contextmanager
def take_turn(
    folder: Path, device: Device, slots: int, *, alone: bool, stop: Event
) -> Iterator[tuple[int, ...]]:
    """Holds the device or a slot, and the whole host if `alone`. Yields what the repro must inherit."""
    folder.mkdir(parents=True, exist_ok=True)
    kind, count = (f"device-{quote(device.id, safe='')}", 1) if device.exclusive else ("slot", slots)
    with ExitStack() as held:
        seat = _queue_for(folder, kind, count, fcntl.LOCK_EX, stop)
        held.callback(os.close, seat)
        held.callback(
            os.close, _queue_for(folder, "host", 1, fcntl.LOCK_EX if alone else fcntl.LOCK_SH, stop)
        )
        yield (seat,) if device.exclusive else ()


def _queue_for(folder: Path, kind: str, count: int, mode: int, stop: Event) -> int:
    # Whoever waits holds the queue, so a busy process cannot take its lock straight back for ever.
    queue = _lock_any([folder / f"{kind}.queue"], fcntl.LOCK_EX, stop)
    try:
        return _lock_any([folder / f"{kind}.{number}" for number in range(count)], mode, stop)
    finally:
        os.close(queue)


def _lock_any(paths: Sequence[Path], mode: int, stop: Event) -> int:
    pause = _FIRST_PAUSE
    while True:
        for path in paths:
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o444)
            if try_lock(descriptor, mode):
                return descriptor
            os.close(descriptor)
        check(stop, after=pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
