"""Gives a fork server's child the view that a sandbox of its own would: its files, its /tmp, its ports."""

from __future__ import annotations

import ctypes
import fcntl
import os
import socket
import struct
from typing import Sequence

_NEW_MOUNTS, _NEW_IPC, _NEW_USER, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x40000000
_BIND_RECURSIVELY = 0x1000 | 0x4000
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 1
_CAPABILITIES_V3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def make_private(mounts: Sequence[Sequence[str]], *, network: bool) -> None:
    """Binds each source at its place, in order. The kernel keeps what was read-only so."""
    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEW_USER | _NEW_MOUNTS | _NEW_IPC | (0 if network else _NEW_NETWORK))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, content in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as stream:
            stream.write(content.encode())
    # Opened first, because the mounts hide their own sources.
    sources = [os.open(source, os.O_PATH) for source, _ in mounts]
    for source, (_, at) in zip(sources, mounts):
        _bind(f"/proc/self/fd/{source}", at)
        os.close(source)
    if not network:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    _call("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))


def _bind(source: str, at: str) -> None:
    if os.path.isdir(source):
        os.makedirs(at, exist_ok=True)
    elif not os.path.exists(at):
        os.makedirs(os.path.dirname(at), exist_ok=True)
        os.mknod(at)
    _call("mount", os.fsencode(source), os.fsencode(at), None, ctypes.c_ulong(_BIND_RECURSIVELY), None)


def _call(name: str, *arguments: object) -> None:
    if _libc[name](*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
