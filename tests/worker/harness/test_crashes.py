import signal

import pytest

from farm.records.observation import Stage
from farm.records.setup import ScriptRepro
from tests.support.harness import POISON

NATIVE = "import atexit, ctypes, faulthandler, os\nlibc = ctypes.PyDLL(None)\n"

ON_A_NATIVE_THREAD_WHILE_THE_GIL_IS_HELD = """
    thread = ctypes.c_ulong()
    libc.pthread_create(ctypes.byref(thread), None, libc.strlen, None)
    libc.pthread_join(thread, None)
"""
INSIDE_MALLOC = """
    libc.malloc.restype = ctypes.c_void_p
    block, guard = ctypes.c_void_p(libc.malloc(5000)), libc.malloc(5000)
    libc.free(block)
    libc.free(block)
"""


@pytest.mark.parametrize(
    ("text", "number", "stage", "library"),
    [
        ("ctypes.string_at(0)", signal.SIGSEGV, Stage.RUN, "_ctypes.so"),
        ("faulthandler.enable(); ctypes.string_at(0)", signal.SIGSEGV, Stage.RUN, "_ctypes.so"),
        ("libc.div(1, 0)", signal.SIGFPE, Stage.RUN, "libffi.so"),
        ("ctypes.CFUNCTYPE(None)(8)()", signal.SIGSEGV, Stage.RUN, None),
        (ON_A_NATIVE_THREAD_WHILE_THE_GIL_IS_HELD, signal.SIGSEGV, Stage.RUN, "libc.so"),
        (INSIDE_MALLOC, signal.SIGABRT, Stage.RUN, "libffi.so"),
        ("libc.on_exit(libc.abort, None)", signal.SIGABRT, Stage.EXIT, "libc.so"),
    ],
)
def test_a_crash_keeps_its_signal_and_names_its_library(bench, text, number, stage, library):
    ran = bench.script(text, prelude=NATIVE)
    assert (ran.status, ran.seen.stage, ran.seen.crash_library) == (-number, stage, library)


@pytest.mark.parametrize("env", [{}, POISON])
def test_a_kernel_that_tramples_memory_is_always_the_cpu_plugins(bench, env):
    ran = bench.run(ScriptRepro(script="repro.py"), "2025.4.1", job="cpu-rms-norm-crash", env=env)
    crash = (ran.status, ran.seen.stage, ran.seen.crash_library)
    assert crash == (-signal.SIGSEGV, Stage.INFER, "libopenvino_intel_cpu_plugin.so")
