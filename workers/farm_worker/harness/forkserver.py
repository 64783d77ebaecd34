"""Imports the heavy modules once, then forks a process for each attempt.

It never makes a Core: a fork of a process whose OpenVINO threads have started hangs.
"""

from __future__ import annotations

import array
import contextlib
import importlib
import os
import socket
import sys
from typing import Any, Sequence

from .namespaces import make_private
from .preloading import import_frozen, preload
from .supervisor import fork_supervised, give_up

_MOST_DESCRIPTORS = 8


def serve(descriptor: int, modules: Sequence[str]) -> str:
    """Returns only in a child, with the path of its request: it then runs and exits like any process."""
    preload(modules)
    if "openvino" in sys.modules and "openvino" not in modules:
        sys.exit("an import loaded OpenVINO, of which each child may need another")
    while True:
        control, output, *inherited = _fork_on_demand(descriptor)
        order = _take_order(control, output)
        if "request" in order:
            return str(order["request"])
        (descriptor,) = inherited  # This child is a server too, for one environment.


def _fork_on_demand(descriptor: int) -> Sequence[int]:
    """Returns only in a child, with the descriptors that were sent for it."""
    _refuse_threads()
    server = socket.socket(fileno=descriptor)
    server.send(b"ready")
    while True:
        descriptors = _receive(server)
        if not descriptors:
            os._exit(0)
        if os.fork() == 0:
            server.close()
            return descriptors
        for one in descriptors:
            os.close(one)
        # Ignoring SIGCHLD would reap them too, but lose their CPU time from the worker's account.
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _refuse_threads() -> None:
    """A child would lack them. OpenBLAS stops its own at a fork and starts them again when needed."""
    child = os.fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    if len(os.listdir("/proc/self/task")) > 1:
        sys.exit("an import started a thread")


def _receive(server: socket.socket) -> Sequence[int]:
    descriptors = array.array("i")
    _, notes, _, _ = server.recvmsg(1, socket.CMSG_SPACE(_MOST_DESCRIPTORS * descriptors.itemsize))
    for _, _, content in notes:
        descriptors.frombytes(content)
    return descriptors


def _take_order(control: int, output: int) -> dict[str, Any]:
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)
    order = fork_supervised(control)
    try:
        if order["mounts"]:
            make_private(order["mounts"], network=order["network"])
        os.chdir(order["cwd"])
    except OSError as error:
        give_up(control, error)
    os.close(control)
    os.environ.update(order["env"])
    if "tempfile" in sys.modules:
        sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if order["modules"]:
        importlib.invalidate_caches()  # Another environment may now stand in the place of the server's.
        import_frozen(order["modules"])
    return order
