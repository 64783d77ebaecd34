import secrets
import subprocess
import sys

import psutil
import pytest

from farm.records.observation import Ending
from farm_worker.process.log import LOG_LIMIT
from tests.support.services import wait_until
from tests.support.workers import Bench, marked, sleeper

HANG = "import time; time.sleep(600)\n"


@pytest.fixture(params=[True, False], ids=["sandboxed", "bare"])
def bench(request, settings, cache, tmp_path):
    with Bench(settings.model_copy(update={"cache": cache}), tmp_path, sandboxed=request.param) as bench:
        yield bench
    assert not list(cache.glob("scratch/*"))


@pytest.fixture
def mark():
    return secrets.token_hex(8)


def test_output_is_kept_in_the_order_written(bench):
    script = "import os; print('one'); os.write(2, b'two\\n'); os.system('echo three > /dev/stdout')"
    assert bench.output(script).split() == ["one", "two", "three"]


def test_a_crash_is_told_apart_from_exit_139(bench):
    crash, exit = bench.run("import ctypes; ctypes.string_at(0)"), bench.run("raise SystemExit(139)")
    assert (crash.ending, crash.signal, crash.exit_code) == (Ending.SIGNALLED, "SIGSEGV", None)
    assert (exit.ending, exit.signal, exit.exit_code) == (Ending.EXITED, None, 139)
    assert crash.fault is exit.fault is None


def test_a_crash_leaves_no_core(bench):
    script = """
        from subprocess import DEVNULL, run
        run('ulimit -c unlimited; sh -c "kill -SEGV \\\\$$"; ls', shell=True, stderr=DEVNULL)
    """
    assert bench.output(script) == "repro.py"


def test_a_hang_times_out_and_takes_its_daemons_along(bench, mark):
    seen = bench.run(sleeper(mark) + "print('hanging')\n" + HANG, timeout=3)
    assert (seen.ending, seen.fault, bench.log(seen)) == (Ending.TIMEOUT, None, "hanging\n")
    assert not marked(mark)


def test_a_daemon_neither_delays_nor_outlives_a_repro_that_passes(bench, mark):
    bench.output(sleeper(mark))
    assert not marked(mark)


def test_memory_is_limited_for_the_whole_tree(bench):
    script = "import os; os.fork(); os.fork(); held = b'x' * 60 * 2**20\n" + HANG
    seen = bench.run(script, memory=150 * 2**20)
    assert (seen.ending, seen.fault) == (Ending.MEMORY, None)


def test_pages_that_forks_share_count_once(bench):
    script = "import os, time; held = b'x' * 60 * 2**20; os.fork(); os.fork(); time.sleep(1)"
    assert bench.run(script, memory=150 * 2**20).ending is Ending.EXITED


def test_a_brief_peak_of_memory_counts(bench):
    assert bench.run("b'x' * int(60 * 2**20)", memory=50 * 2**20).ending is Ending.MEMORY


def test_a_flood_ends_the_attempt(bench):
    seen = bench.run("print('first')\nwhile True: print('x' * 100_000)")
    assert (seen.ending, seen.fault) == (Ending.FLOOD, None)
    assert seen.log.size <= LOG_LIMIT


def test_a_long_log_keeps_its_head_and_tail(bench):
    log = bench.output("print('first')\nfor _ in range(70): print('x' * 2**20)\nprint('last')")
    assert (log[:5], log[-4:], log.count("farm left out")) == ("first", "last", 1)
    assert len(log) <= LOG_LIMIT


def test_a_sigkill_from_outside_is_the_labs_fault(bench, mark):
    started = bench.start(f"import os; os.execv('/bin/sh', ['sh', '-c', 'sleep 600; :', '{mark}'])")
    wait_until(lambda: marked(mark))[0].kill()
    assert "SIGKILL" in bench.result(started).fault


def test_a_killed_supervisor_is_the_labs_fault_and_leaves_nothing(bench, mark):
    started = bench.start(f"import subprocess; subprocess.run(['sh', '-c', 'sleep 600; :', '{mark}'])")
    wait_until(lambda: marked(mark))[0].parent().parent().kill()
    assert "lost the process" in bench.result(started).fault
    wait_until(lambda: not marked(mark))


def test_a_cancelled_attempt_hands_in_nothing(bench, mark):
    number, future = bench.start(sleeper(mark) + HANG)
    wait_until(lambda: marked(mark))
    assert not future.done()
    bench.worker.cancel(number)
    future.result()
    assert (bench.finished, marked(mark)) == ({}, [])


def test_closing_ends_everything_and_admits_nothing_more(bench, mark):
    _, future = bench.start(sleeper(mark) + HANG)
    wait_until(lambda: marked(mark))
    bench.worker.close()
    future.result()
    bench.start()[1].result()
    assert (bench.finished, marked(mark), len(bench.waiting)) == ({}, [], 1)


def test_nothing_runs_on_after_kill_9_of_the_worker_and_a_sweep_spares_the_living(
    bench, cache, mark, pytestconfig
):
    program = f"""if True:
        from pathlib import Path
        from farm.records.settings import Settings
        from tests.support.workers import Bench
        settings = Settings.model_validate_json({bench.settings.model_dump_json()!r})
        bench = Bench(settings, Path({str(bench.folder / "other")!r}), sandboxed={bench.host.sandboxed})
        bench.run({sleeper(mark) + HANG!r})
    """
    with subprocess.Popen([sys.executable, "-c", program], cwd=pytestconfig.rootpath) as other:
        try:
            wait_until(lambda: marked(mark))
            family = psutil.Process(other.pid).children(recursive=True)
            (root,) = cache.glob("scratch/*")
            bench.worker.sweep()
            assert root.exists()
            assert marked(mark)
        finally:
            other.kill()
    wait_until(lambda: not marked(mark) and not any(map(is_running, family)))
    with subprocess.Popen(["sleep", "600"], env={"HOME": f"{root}/1/cell/home", "PATH": "/bin"}) as orphan:
        bench.worker.sweep()
    assert (orphan.returncode, root.exists()) == (-9, False)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_folders_that_are_locked_or_very_deep_are_removed(bench, cache):
    script = """
        import os
        os.chdir(os.environ["HOME"])
        os.makedirs("locked/inner"); os.chmod("locked", 0)
        for _ in range(1500):
            os.mkdir("d"); os.chdir("d")
    """
    bench.output(script)
    wait_until(lambda: not list(cache.glob("scratch/*/*")))
