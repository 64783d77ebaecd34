"""Tells the user who started the server from the machine's other users, and from repros."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cachetools import FIFOCache
from fastapi.concurrency import run_in_threadpool

from farm.store import queue
from farm.store.store import Store
from farm_web.peers import Address, Peer, find_peer


class Owner:
    """Used only from the event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._admitted = FIFOCache[tuple[Address, Peer], None](1000)

    async def is_at(self, client: Address, server: Address) -> bool:
        peer = find_peer(client, server)
        if peer is None or peer.uid != os.geteuid():
            return False
        if (client, peer) not in self._admitted:
            # Asked again, because a repro that ended in the meantime no longer counts as under way.
            if await run_in_threadpool(self._may_be_a_repro, peer) or find_peer(client, server) != peer:
                return False
            self._admitted[client, peer] = None
        return True

    def _may_be_a_repro(self, peer: Peer) -> bool:
        """A repro has this user's uid, and can hide its sockets. So another process must be seen to hold it.

        That is slow, and fails for sshd, so it is asked only while a repro can reach the network.
        """
        runs = {one.run for one in self._store.query(queue.under_way)}
        if not any(row.setup.network for run in runs for row in self._store.run(run).matrix.rows[:1]):
            return False
        return not any(map(_is_unconfined, _holders(peer.inode)))


def _holders(inode: int) -> Iterator[Path]:
    """The newest first, as the caller is often a command that has just started."""
    for pid in sorted(filter(str.isdigit, os.listdir("/proc")), key=int, reverse=True):
        with suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if os.readlink(f"/proc/{pid}/fd/{descriptor}") == f"socket:[{inode}]":
                        yield Path("/proc", pid)


def _is_unconfined(process: Path) -> bool:
    """A sandbox sets no_new_privs, and adds a mount namespace or a seccomp filter. None can be undone."""
    own = Path("/proc/self")
    try:
        return not _status(process, "NoNewPrivs") or (
            (process / "ns/mnt").readlink() == (own / "ns/mnt").readlink()
            and _status(process, "Seccomp_filters") <= _status(own, "Seccomp_filters")
        )
    except OSError:
        return False


def _status(process: Path, name: str) -> int:
    lines = (process / "status").read_bytes().split(b"\n")
    return next((int(line.split()[1]) for line in lines if line.startswith(f"{name}:".encode())), 0)
