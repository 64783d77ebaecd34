import json
import secrets

import pytest

from farm.records.builds import Environment
from farm.records.observation import Ending, Stage
from farm.records.setup import ModelRepro
from farm_worker.linux import server_pool
from tests.support.indexes import release
from tests.support.jobs import JOBS
from tests.support.services import wait_until
from tests.support.workers import FORKED, Bench, marked, sleeper, stand_in_openvino

# The stand-in draws a number when it is imported, so equal numbers mean one server.
NUMBERED = "import os; number = os.urandom(8).hex(); greeting = os.environ.get('GREETING')"
WHO = "import openvino; print(openvino.number)"
HOW = f"import openvino\nprint({FORKED})\n"


@pytest.fixture(params=[True, False], ids=["sandboxed", "bare"])
def bench(request, settings, cache, tmp_path):
    with Bench(settings.model_copy(update={"cache": cache}), tmp_path, sandboxed=request.param) as bench:
        bench.environment = stand_in_openvino(bench, NUMBERED)
        yield bench
    assert not list(cache.glob("scratch/*"))


def test_first_attempts_of_one_run_share_their_imports(bench):
    first = bench.output(WHO, siblings=1)
    assert bench.output(WHO, siblings=0) == first
    others = [bench.output(WHO, siblings=1, run=2), bench.output(WHO, siblings=1, ordinal=2)]
    assert first not in others


def test_a_lone_attempt_starts_no_server(bench):
    assert bench.output(HOW) == "False"


def test_only_a_first_attempt_has_its_imports_made_ahead(bench):
    script = "import gc, openvino\nprint(gc.get_freeze_count() > 0)"
    assert [bench.output(script, ordinal=ordinal) for ordinal in (0, 2)] == ["True", "False"]


@pytest.mark.parametrize("source", ["raise ImportError('no libtbb')", "import ctypes; ctypes.string_at(0)"])
def test_an_import_that_fails_ahead_is_observed_as_in_a_plain_process(bench, source):
    bench.environment = stand_in_openvino(bench, source)
    first, plain = (bench.run(HOW, ordinal=ordinal) for ordinal in (0, 2))
    assert first.exit_code != 0
    assert (first.stage, first.signal, first.raised) == (plain.stage, plain.signal, plain.raised)


def test_an_import_sees_each_attempts_own_variables(bench):
    script = "import openvino; print(openvino.greeting)"
    assert [bench.output(script, siblings=5, env={"GREETING": word}) for word in "ab"] == ["a", "b"]
    late = "import os\nos.environ['GREETING'] = 'c'\n" + script
    assert bench.output(late, siblings=5) == "c"


def test_a_child_starts_out_like_a_fresh_process(bench):
    script = """
        import openvino, os, signal, sys, gc, tempfile
        here = os.path.dirname(os.getcwd())
        facts = [
            sys.path, sys.argv, sys.flags, sorted(os.environ.items()), tempfile.gettempdir(), gc.isenabled(),
            os.getpgrp() == os.getpid(), len(os.listdir("/proc/self/fd")), sys.stdin.read(),
            [str(signal.getsignal(n))[:20] for n in range(1, 32)],
        ]
        print(repr(facts).replace(here, "").replace(f"[{os.getpid()},", ""))
    """
    plain = bench.output(script, ordinal=2)
    assert [bench.output(script, siblings=siblings) for siblings in (0, 5)] == [plain, plain]


@pytest.mark.parametrize("siblings", [0, 5])
def test_a_repro_whose_imports_were_made_ahead_has_its_own_ending_and_a_normal_teardown(bench, siblings):
    at_exit = (
        "import ctypes\nclass Last:\n  def __del__(self, crash=ctypes.string_at): crash(0)\nlast = Last()"
    )
    crash, exit = (bench.run(HOW + end, siblings=siblings) for end in (at_exit, "raise SystemExit(139)"))
    forked = f"{bool(siblings)}\n"
    assert (crash.signal, crash.stage, bench.log(crash)) == ("SIGSEGV", Stage.EXIT, forked)
    assert (exit.ending, exit.exit_code, bench.log(exit)) == (Ending.EXITED, 139, forked)


def test_cancelling_one_child_leaves_the_server_and_no_daemon(bench):
    mark, first = secrets.token_hex(8), bench.output(WHO, siblings=5)
    number, future = bench.start(HOW + sleeper(mark) + "import time; time.sleep(600)", siblings=5)
    wait_until(lambda: marked(mark))
    assert bench.output(WHO, siblings=5) == first
    bench.worker.cancel(number)
    future.result()
    assert not marked(mark)
    assert bench.output(WHO, siblings=5) == first


def test_what_an_import_prints_is_in_every_childs_log(bench):
    bench.environment = stand_in_openvino(bench, "print('warning')")
    assert [bench.output(HOW, siblings=5) for _ in range(2)] == ["warning\nTrue"] * 2


@pytest.mark.parametrize(
    "source",
    [
        f"assert not {FORKED}",
        "import threading, time; threading.Thread(target=time.sleep, args=[600], daemon=True).start()",
    ],
    ids=["fails", "starts a thread"],
)
def test_an_import_that_a_server_cannot_hold_gets_fresh_processes(bench, source):
    bench.environment = stand_in_openvino(bench, source)
    assert [bench.output(HOW, siblings=5) for _ in range(2)] == ["False"] * 2


def test_an_attempt_whose_server_dies_starts_again_from_clean_files(bench):
    mark = secrets.token_hex(8)
    waits = f"open('once', 'x')\nif {FORKED}: os.execv('/bin/sh', ['sh', '-c', 'sleep 600; :', '{mark}'])"
    started = bench.start("import os\n" + HOW + waits, siblings=5)
    wait_until(lambda: marked(mark))[0].parent().parent().kill()
    seen = bench.result(started)
    assert (seen.fault, seen.exit_code, bench.log(seen)) == (None, 0, "False\n")


def test_only_a_few_idle_servers_are_kept(bench, monkeypatch):
    monkeypatch.setattr(server_pool, "MOST_IDLE", 1)
    numbers = [bench.output(WHO, siblings=5, run=run) for run in (1, 2, 3, 2, 1)]
    assert numbers[1] == numbers[3]
    assert numbers[0] != numbers[4]


def test_an_attempt_that_waits_for_a_server_starts_the_next_columns(bench):
    slow = "import time; time.sleep(1)"
    bench.environment, following = (stand_in_openvino(bench, slow, version) for version in ("1.0", "2.0"))
    for started in [bench.start(HOW, siblings=5, upcoming=(following,)) for _ in range(2)]:
        bench.result(started)
    assert bench.output(HOW, siblings=0, environment=following) == "True"


@pytest.mark.parametrize("version", ["2023.0.0", "2024.2.0", "2026.5.1"])
def test_real_repros_are_observed_the_same_in_a_plain_process_preloaded_and_forked(
    settings, tmp_path, version
):
    def facts(seen):
        return json.loads(seen.model_dump_json(exclude={"seconds", "peak_memory", "log"}))

    with Bench(settings, tmp_path) as bench:
        bench.environment = Environment(openvino=release(version, settings))
        files = {
            path.name: bench.store(path.read_bytes()) for path in JOBS.glob("cpu-model-wrong-values/net.*")
        }
        model = {"repro": ModelRepro(model="net.xml"), "files": files}
        script = {"script": (JOBS / "cpu-int-divide-floor" / "repro.py").read_text()}
        for fields in (model, script):
            plain = bench.run(ordinal=2, **fields)
            assert plain.witness.inferences
            assert [facts(bench.run(siblings=siblings, **fields)) for siblings in (0, 5)] == [
                facts(plain)
            ] * 2
        assert bench.output("import numpy\n" + HOW, siblings=5).endswith("True")
