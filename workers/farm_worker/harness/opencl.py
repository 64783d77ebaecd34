"""Hooks into Intel's OpenCL driver, through the dispatch table that all its objects point to."""

from __future__ import annotations

import atexit
import contextlib
import ctypes as c
import os
import re
from typing import Any, Callable, ContextManager, Iterator

from .journal import Journal, shortened

_BUILD_PROGRAM, _MAP_BUFFER, _ND_RANGE_KERNEL = 30, 56, 59
_DEVICE_TYPE_GPU, _DRIVER_VERSION, _PROGRAM_DEVICES, _PROGRAM_BUILD_LOG = 4, 0x102D, 0x1163, 0x1183
_DRIVER = "libigdrcl"
_MOST_OBJECTS = 16
_PROBE_GLOBAL_SIZE = [4, 2, 1]
_FEATURE_PROBE = re.compile(r"parsing vISA inline assembly failed|could not load FEWrapper")

_POINTER, _SIZE, _UINT = c.c_void_p, c.c_size_t, c.c_uint32
_Build = c.CFUNCTYPE(c.c_int32, _POINTER, _UINT, *[_POINTER] * 4)
_Enqueue = c.CFUNCTYPE(
    c.c_int32, _POINTER, _POINTER, _UINT, _POINTER, c.POINTER(_SIZE), _POINTER, _UINT, _POINTER, _POINTER
)
_Map = c.CFUNCTYPE(_POINTER, _POINTER, _POINTER, _UINT, c.c_uint64, _SIZE, _SIZE, _UINT, *[_POINTER] * 3)


class _Hook:
    """Takes a slot of the table for as long as anyone is inside it."""

    def __init__(self, table: Any, slot: int, prototype: Any, function: Callable[..., Any]) -> None:
        self._table, self._slot, self._real = table, slot, table[slot]
        real = prototype(self._real)
        self._callback = prototype(lambda *arguments: function(real, *arguments))
        self._users = 0

    def __enter__(self) -> None:
        self._users += 1
        self._table[self._slot] = c.cast(self._callback, _POINTER)

    def __exit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users:
            self._table[self._slot] = self._real


def attach(journal: Journal, *, virtual: bool) -> Callable[[], ContextManager[None]]:
    """Witnesses the driver. Gives what to surround a compilation with, to hear the kernel compiler.

    That hook is not left in place: it needs the GIL, and OpenVINO's destructors hold the GIL while
    they wait for kernels that are being built in the background.
    """
    try:
        loader = c.CDLL("libOpenCL.so.1")
    except OSError:
        return contextlib.nullcontext
    for device in _gpus(loader):
        table = c.cast(c.cast(device, c.POINTER(_POINTER))[0], c.POINTER(_POINTER))
        library = loaded_library(_DRIVER, holding=table[_BUILD_PROGRAM])
        if library:
            version = _text(loader.clGetDeviceInfo, device, _DRIVER_VERSION)
            journal.note(driver_version=version, driver_library=library)
            if virtual:
                _answer_the_probe(table)
            return _hear_the_compiler(journal, loader, table)
    return contextlib.nullcontext


def loaded_library(pattern: str, holding: int | None = None) -> str | None:
    with open("/proc/self/maps", errors="replace") as maps:
        for line in maps:
            span, *_, path = line.rstrip("\n").split(maxsplit=5)
            start, end = (int(address, 16) for address in span.split("-"))
            if re.match(pattern, os.path.basename(path)) and (holding is None or start <= holding < end):
                return path
    return None


def _gpus(loader: Any) -> Iterator[Any]:
    """The first of each platform."""
    platforms = (_POINTER * _MOST_OBJECTS)()
    loader.clGetPlatformIDs(_MOST_OBJECTS, platforms, None)
    for platform in filter(None, platforms):
        device = _POINTER()
        if not loader.clGetDeviceIDs(
            _POINTER(platform), c.c_uint64(_DEVICE_TYPE_GPU), 1, c.byref(device), None
        ):
            yield device


def _text(query: Any, *arguments: Any) -> str:
    size = _SIZE()
    query(*arguments, _SIZE(0), None, c.byref(size))
    buffer = c.create_string_buffer(size.value + 1)
    query(*arguments, size, buffer, None)
    return buffer.value.decode(errors="replace").strip()


def _hear_the_compiler(journal: Journal, loader: Any, table: Any) -> Callable[[], ContextManager[None]]:
    """Since 2026.1, OpenVINO drops what the compiler says of a kernel that fails to build."""
    complaints: list[str] = []

    def build(real: Any, program: int, *rest: Any) -> int:
        status: int = real(program, *rest)
        if status:
            devices = (_POINTER * _MOST_OBJECTS)()
            loader.clGetProgramInfo(
                _POINTER(program), _PROGRAM_DEVICES, _SIZE(c.sizeof(devices)), devices, None
            )
            log = _text(
                loader.clGetProgramBuildInfo, _POINTER(program), _POINTER(devices[0]), _PROGRAM_BUILD_LOG
            )
            if log and not _FEATURE_PROBE.search(log):
                complaints[:] = [shortened(log)]
                journal.note(compiler_log=complaints[0])
        return status

    hook = _Hook(table, _BUILD_PROGRAM, _Build, build)

    @contextlib.contextmanager
    def hearing() -> Iterator[None]:
        complaints.clear()
        try:
            with hook:
                yield
        except Exception:
            # Only now: in the log of a model that compiles, a complaint would pass for the bug.
            for complaint in complaints:
                os.write(2, f"{complaint}\n".encode())
            raise

    return hearing


def _answer_the_probe(table: Any) -> None:
    """oneDNN runs one tiny kernel and reads a flag back, to learn whether its JIT works.

    A virtual GPU runs no kernels. Left at 0, the flag would make oneDNN choose others than on hardware.
    """
    probing = False

    def enqueue(
        real: Any, queue: int, kernel: int, dimensions: int, offset: int, size: Any, *rest: Any
    ) -> Any:
        nonlocal probing
        probing = probing or (bool(size) and size[:dimensions] == _PROBE_GLOBAL_SIZE)
        return real(queue, kernel, dimensions, offset, size, *rest)

    def map_buffer(real: Any, *arguments: Any) -> Any:
        nonlocal probing
        address, length = real(*arguments), arguments[5]
        if probing and address and length == c.sizeof(_UINT):
            _UINT.from_address(address).value = 1
            probing = False
        return address

    hooks = contextlib.ExitStack()
    hooks.enter_context(_Hook(table, _ND_RANGE_KERNEL, _Enqueue, enqueue))
    hooks.enter_context(_Hook(table, _MAP_BUFFER, _Map, map_buffer))
    atexit.register(hooks.close)
