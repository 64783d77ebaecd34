import signal

import pytest

from farm.records.observation import Stage
from farm.records.setup import CommandRepro
from tests.support.harness import NEWEST

CRASH = "python -c 'import ctypes; ctypes.string_at(0)'"


def command(bench, line, **fields):
    return bench.run(CommandRepro(command=line), **fields)


def test_only_device_and_precision_are_filled_in(bench):
    ran = command(bench, "X=x; echo {device} {precision} ${X} {other}; exit 3", precision="bf16")
    assert (ran.status, ran.log, ran.witness.version) == (3, "CPU bf16 x {other}\n", None)


def test_benchmark_app_is_witnessed(bench):
    line = "benchmark_app -m matmul.xml -d {device} -niter 8 -hint none -nireq 2 -api async"
    ran = command(bench, line, on=NEWEST, job="gpu-control")
    assert (ran.status, ran.witness.version, ran.witness.compiles) == (0, NEWEST, 1), ran.log
    assert ran.witness.inferences >= 8


@pytest.mark.parametrize("line", [CRASH, f"true && {CRASH}; exit $?", f"{CRASH} | cat"])
def test_a_childs_crash_is_the_commands(bench, line):
    ran = command(bench, line)
    assert (ran.status, ran.seen.crash_library) == (-signal.SIGSEGV, "_ctypes.so")


def test_a_signal_that_ends_a_native_child_is_the_commands(bench):
    assert command(bench, "sh -c 'kill -FPE $$'; exit $?").status == -signal.SIGFPE


def test_a_childs_exception_counts_only_if_the_command_fails(bench):
    failed = command(bench, "python -c '1 / 0'")
    assert (failed.status, failed.seen.raised.type) == (1, "ZeroDivisionError")
    tolerated = command(bench, "python -c '1 / 0' || true")
    assert (tolerated.status, tolerated.seen.raised, tolerated.seen.stage) == (0, None, Stage.EXIT)


def test_the_jobs_own_pythonpath_and_sitecustomize_still_work(bench):
    files = {"site/sitecustomize.py": "import os; os.environ['SEEN'] = 'yes'"}
    line = "env -u SEEN python -c 'import os, openvino; print(os.environ[\"SEEN\"])'"
    ran = command(bench, line, files=files, env={"PYTHONPATH": "site"})
    assert ran.log == "yes\n" and ran.witness.version
