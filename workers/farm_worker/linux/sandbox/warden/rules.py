"""The Landlock rules: which files can be read and written. See the kernel's userspace-api/landlock."""

import os
import stat
import struct
from collections.abc import Iterator

from .kernel import syscall
from .places import Places, is_within

_EXECUTE, _WRITE, _READ, _LIST = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_OF_VERSION_2 = (1 << 14) - 1
_TRUNCATE = 1 << 14
_OF_A_FILE = _EXECUTE | _WRITE | _READ | _TRUNCATE
_SCOPE_SOCKETS_AND_SIGNALS = 3
_PATH_BENEATH = 1


def make_ruleset(places: Places, version: int, *, for_warden: bool) -> int:
    """Only the warden gets /proc, where no rule could tell the command's processes from the host's."""
    handled = _OF_VERSION_2 | (_TRUNCATE if version >= 3 else 0)
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = syscall("landlock_create_ruleset", attributes, len(attributes), 0)
    rules = [*_rules(places), *([("/proc", _READ | _LIST | _WRITE | _TRUNCATE)] if for_warden else [])]
    for path, rights in rules:
        try:
            descriptor = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError):
            continue
        allowed = rights & handled & (-1 if stat.S_ISDIR(os.fstat(descriptor).st_mode) else _OF_A_FILE)
        syscall("landlock_add_rule", ruleset, _PATH_BENEATH, struct.pack("=Qi", allowed, descriptor), 0)
        os.close(descriptor)
    return ruleset


def enforce(ruleset: int) -> None:
    syscall("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)


def _rules(places: Places) -> Iterator[tuple[str, int]]:
    for path in places.writable:
        yield path, ~_MAKE_DEVICES
    for path in places.readable:
        yield path, _READ | _LIST if not os.path.isdir(path) else _LIST
        yield from ((part, _READ | _EXECUTE) for part in _without_masks(path, places.masks))
    for path in places.devices:
        yield path, _READ | _WRITE | _TRUNCATE
    for path in places.device_folders:
        yield path, _LIST


def _without_masks(path: str, masks: set[str]) -> Iterator[str]:
    """A rule covers all that lies below it, so a folder that holds a mask is allowed part by part."""
    below = {mask for mask in masks if mask != path and is_within(mask, path)}
    if not below:
        yield path
        return
    for entry in os.scandir(path):
        if entry.path not in below and not entry.is_symlink():
            yield from _without_masks(entry.path, below)
