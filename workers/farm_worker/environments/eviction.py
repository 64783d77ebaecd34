"""Holds the cache to its size, least recently used first.

Sizes come from receipts, so a cache under its cap is checked without walking it. A distribution's files are
hard links shared by uv's cache and every environment that has it: they count once, and go with the last.
"""

import os
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from farm.locks import FileLock
from farm.packages.cache_layout import CacheLayout, Part
from farm.packages.waiting import Waiter
from farm.packages.wheels import CHECKSUM
from farm.records.base import Record
from farm_worker.environments.uv import run_cache_command

UNUSED_SECONDS = 30 * 24 * 3600


class CacheEntry(Record):
    """An environment, or the folder of a kept wheel."""

    path: Path
    used: float
    parts: tuple[Part, ...]
    wheels: tuple[str, ...] = ()


def total_size(holdings: Iterable[CacheEntry]) -> int:
    return sum({part.inode: part.size for holding in holdings for part in holding.parts}.values())


def choose_victims(
    holdings: Sequence[CacheEntry], busy: set[Path], cap: int, used_since: float
) -> list[CacheEntry]:
    """What must go so that the rest fits the cap and was used since that time."""
    owners = Counter(inode for holding in holdings for inode in {part.inode for part in holding.parts})
    needed = {wheel for holding in holdings if holding.path in busy for wheel in holding.wheels}
    size = total_size(holdings)
    victims = []
    # A wheel may be the last copy anywhere, so it outlives the environments that can be made from it.
    for holding in sorted(holdings, key=lambda holding: (holding.used, not holding.wheels)):
        if size <= cap and holding.used >= used_since:
            break
        if holding.path not in busy and holding.path.name not in needed:
            victims.append(holding)
            parts = {part.inode: part.size for part in holding.parts}
            owners.subtract(parts.keys())
            size -= sum(part_size for inode, part_size in parts.items() if not owners[inode])
    return victims


def trim(shelf: CacheLayout, cap: int, waiter: Waiter, *, wait: bool) -> None:
    holdings = _read_holdings(shelf)
    too_large = total_size(holdings) > cap
    if too_large and wait:
        with waiter.lock(shelf.builds_lock):
            _evict(shelf, cap, 0, waiter)
    elif too_large or _debris(shelf, holdings):
        with FileLock(shelf.builds_lock) as lock:
            if not lock.try_take():
                return
            if too_large:
                _evict(shelf, cap, 0, waiter)
            else:
                _remove(_debris(shelf, _read_holdings(shelf)))


def clean(shelf: CacheLayout, cap: int, waiter: Waiter, *, everything: bool) -> int:
    with waiter.lock(shelf.builds_lock):
        before = _disk_usage(shelf)
        _evict(shelf, cap, float("inf") if everything else time.time() - UNUSED_SECONDS, waiter)
        run_cache_command(["clean" if everything else "prune"], shelf, waiter)
        if everything:
            _remove([shelf.listings])
        return max(0, before - _disk_usage(shelf))


def _evict(shelf: CacheLayout, cap: int, used_since: float, waiter: Waiter) -> None:
    """The caller holds the lock on builds."""
    holdings = _read_holdings(shelf)
    _remove(_debris(shelf, holdings))
    busy: set[Path] = set()
    # Each try finds one more environment in use, so that only those which go are ever locked.
    while True:
        with ExitStack() as locks:
            victims = choose_victims(holdings, busy, cap, used_since)
            environments = [victim.path for victim in victims if victim.path.parent == shelf.environments]
            taken = {
                p
                for p in environments
                if not locks.enter_context(FileLock(shelf.use_lock(p.name))).try_take()
            }
            if not taken:
                for path in environments:
                    shelf.receipt_path(path.name).unlink(missing_ok=True)
                break
            busy |= taken
    _remove(victim.path for victim in victims)
    left = {part.inode for holding in holdings if holding not in victims for part in holding.parts}
    gone = [part for victim in victims if victim.path in environments for part in victim.parts]
    # uv forgets packages by name only. The other versions live on in their environments.
    if names := sorted({part.name for part in gone if part.inode not in left}):
        run_cache_command(["clean", "--", *names], shelf, waiter)
    _remove(path for path in shelf.bytecode.glob("*") if path.stat().st_nlink == 1)


def _read_holdings(shelf: CacheLayout) -> list[CacheEntry]:
    holdings = []
    wheel_used: dict[str, float] = {}
    # Another process may evict while this one reads.
    for key in shelf.built():
        with suppress(FileNotFoundError):
            if receipt := shelf.receipt(key):
                used = shelf.receipt_path(key).stat().st_mtime
                root = receipt.installed.root
                holdings.append(CacheEntry(path=root, used=used, parts=receipt.parts, wheels=receipt.wheels))
                wheel_used |= {name: max(used, wheel_used.get(name, 0)) for name in receipt.wheels}
    for wheel in set(shelf.wheels.glob("[!.]*/*.whl")) - _last_copies(shelf):
        with suppress(FileNotFoundError):
            status, folder = wheel.stat(), wheel.parent
            used = max(folder.stat().st_mtime, wheel_used.get(folder.name, 0))
            part = Part(name=wheel.name, inode=status.st_ino, size=status.st_size)
            holdings.append(CacheEntry(path=folder, used=used, parts=(part,)))
    return holdings


def _last_copies(shelf: CacheLayout) -> set[Path]:
    """The nightlies that farm 0.1.0 cached. It kept them nowhere else, and any farm may rest on them."""
    nightlies = shelf.wheels.glob("[!.]*/openvino-*.dev*.whl")
    return {wheel for wheel in nightlies if not wheel.with_name(CHECKSUM).exists()}


def _debris(shelf: CacheLayout, holdings: Iterable[CacheEntry]) -> list[Path]:
    """What killed builds left behind, or running ones are still writing."""
    whole = {holding.path.name for holding in holdings} | {one.parent.name for one in _last_copies(shelf)}
    paths = [*shelf.environments.glob("*"), *shelf.wheels.glob("*")]
    return [path for path in paths if path.name.removesuffix(".json") not in whole]


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _disk_usage(shelf: CacheLayout) -> int:
    sizes = {}
    for top in (shelf.environments, shelf.wheels, shelf.bytecode, shelf.uv, shelf.listings):
        for folder, _, names in os.walk(top):
            for name in names:
                with suppress(FileNotFoundError):
                    status = os.lstat(os.path.join(folder, name))
                    sizes[status.st_ino] = status.st_size
    return sum(sizes.values())
