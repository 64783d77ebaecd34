"""Machines that lack bubblewrap, or have an older Landlock or none."""

import shutil
import sys

from farm_worker.linux.sandbox import landlock

_WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execve(sys.argv[1], sys.argv[1:], os.environ | {"PATH": "/nowhere"})
"""
NO_SANDBOX = (sys.executable, "-c", _WITHOUT_LANDLOCK)
"""The words to put before a command, so that it finds no bubblewrap and its kernel seems to lack Landlock."""


def hide_bubblewrap(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **how: None if name == "bwrap" else which(name, **how))


def cap_landlock(monkeypatch, version):
    capped = min(version, landlock.landlock_version())
    monkeypatch.setattr(landlock, "landlock_version", lambda: capped)
