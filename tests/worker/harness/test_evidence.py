"""Scripts as strangers write them, run in the harness and then judged."""

import signal
import textwrap

import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.judge.changes import same_failure
from farm.records.matrix import Bug, Criteria
from farm.records.observation import Ending
from farm.records.setup import CommandRepro, ScriptRepro
from farm.report.reasons import worded
from tests.support.harness import MIDDLE, NEWEST, OLDEST, PRELUDE, python_with
from tests.support.records import a_setup

HELPERS = """\
import os, subprocess, sys, threading, multiprocessing as mp
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
wrong = np.ones((3, 3, 3), np.float32)
def crash():
    import ctypes
    ctypes.pythonapi.PyObject_Repr(ctypes.c_void_p(8))
"""
GOOD = "Core().compile_model(net())(ones)"
BAD = "Core().compile_model(net())(wrong)"
NO_KEY = "Core().compile_model(net(), 'CPU', {'NUM_STREAMS': 'many'})"
SHAPE = "shape"


@pytest.fixture
def judged(bench):
    def run(text, on=MIDDLE, *, command=None, criteria=None, files=None, **fields):
        repro = CommandRepro(command=command) if command else ScriptRepro(script="repro.py")
        if "pytest" in text + (command or ""):
            on = python_with(on, ("pytest", ""))
        files = {"repro.py": PRELUDE + HELPERS + textwrap.dedent(text), **(files or {})}
        ran = bench.run(repro, on, files=files, **fields)
        ending = {"exit_code": ran.status}
        if ran.status < 0:
            ending = {"ending": Ending.SIGNALLED, "signal": signal.Signals(-ran.status).name}
        print(ran.log)
        setup = a_setup(repro=repro, **fields)
        return worded(
            judge_attempt(setup, criteria or Criteria(), ran.seen.model_copy(update=ending), ran.log)
        )

    return run


def in_a_child(method, work, then="p.join()"):
    return f"""
        def work():
            {work}
        if __name__ == "__main__":
            p = mp.get_context("{method}").Process(target=work); p.start(); {then}
    """


FAILING = {
    "thread": (f"threading.Thread(target=lambda: {BAD}).start()", SHAPE),
    "assertion in a thread": (
        f"""
        class Worker(threading.Thread):
            def run(self):
                assert {GOOD}[0].sum() == 0, "wrong sum"
        w = Worker(); w.start(); w.join(); {GOOD}
        """,
        "wrong sum",
    ),
    "unread future": (f"ThreadPoolExecutor().submit(lambda: {BAD})", SHAPE),
    "unread job of a pool": (
        f"""
        def work():
            assert {GOOD}[0].sum() == 0, "wrong sum"
        with mp.Pool(1) as pool:
            pool.apply_async(work).wait()
        """,
        "wrong sum",
    ),
    "unread task": (
        f"""
        import asyncio
        async def work():
            assert {GOOD}[0].sum() == 0, "wrong sum"
        async def main():
            asyncio.ensure_future(work()); await asyncio.sleep(0)
        asyncio.run(main())
        """,
        "wrong sum",
    ),
    "callback that nobody waits for": (
        """
        import time
        request = Core().compile_model(net()).create_infer_request()
        def check(_): assert False, "wrong sum"
        request.set_callback(check, None); request.start_async([ones])
        while b"wrong sum" not in open("../out/journals/main", "rb").read(): time.sleep(0.01)
        """,
        "wrong sum",
    ),
    "forked child": (in_a_child("fork", BAD), SHAPE),
    "spawned child": (in_a_child("spawn", BAD), SHAPE),
    "crash before terminate": (
        in_a_child(
            "fork", "crash()", "os.waitid(os.P_PID, p.pid, os.WEXITED | os.WNOWAIT); os.kill(p.pid, 15)"
        ),
        "SIGSEGV",
    ),
    "crash that breaks a pool": ("ProcessPoolExecutor(1).submit(crash).result()", "SIGSEGV in"),
    "itself as a subprocess": (
        f"{BAD} if sys.argv[1:] else subprocess.run([sys.executable, __file__, 'x'], capture_output=True)",
        SHAPE,
    ),
    "native subprocess": ("subprocess.run(['sh', '-c', 'kill -FPE $$'])", "SIGFPE"),
    "printed traceback": (f"try: {BAD}\nexcept Exception: import traceback; traceback.print_exc()", SHAPE),
    "printed repr": (f"{GOOD}\ntry: {NO_KEY}\nexcept Exception as e: print(repr(e))", "many"),
    "printed reshape": (f"{GOOD}\ntry: net().reshape({{'y': [1]}})\nexcept Exception as e: print(e)", "y"),
    "error after a printed one": (f"try: out = {BAD}\nexcept Exception as e: print(e)\nprint(out)", SHAPE),
    "unittest with no exit": (
        f"""
        import unittest
        class Test(unittest.TestCase):
            def test_it(self):
                self.assertEqual({GOOD}[0].sum(), 0)
        unittest.main(exit=False)
        """,
        "4.0",
    ),
    "check of a graph": ("if len(net().inputs) != 2:\n    raise ValueError('an input is lost')", "is lost"),
    "error in a graph": (f"net(lambda x: ops.add(x, wrong))\n{GOOD}", SHAPE),
    "assertion before any model": (f"assert 1 == 2, 'no good'\n{GOOD}", "no good"),
}


@pytest.mark.parametrize(("text", "cause"), FAILING.values(), ids=FAILING)
def test_a_failure_counts_wherever_it_comes(judged, text, cause):
    finding = judged(text)
    assert finding.verdict == "fail" and cause in finding.message, finding


def test_a_failure_has_one_signature_wherever_it_comes(judged):
    places = [BAD, *(FAILING[name][0] for name in ("thread", "spawned child", "printed traceback"))]
    findings = [*map(judged, places), judged(BAD, command="python repro.py; echo done")]
    assert len({(one.verdict, one.kind, one.signature) for one in findings}) == 1


SOUND = {
    "probes and recovers": f"try: {NO_KEY}\nexcept RuntimeError as e: print(e)\n{GOOD}",
    "recovers in another process": in_a_child("fork", f"exec('try: {BAD}\\nexcept Exception as e: print(e)')")
    + f"    {GOOD}",
    "fails if there is no error": f"try: {BAD}\nexcept RuntimeError as e: print(e)\nelse: sys.exit(1)",
    "asserts an error": f"try: {BAD}\nexcept Exception as e: seen = e; print(e)\nassert seen",
    "reads a future's error": f"print(ThreadPoolExecutor().submit(lambda: 1 / 0).exception())\n{GOOD}",
    "only builds a graph": "assert len(net().inputs) == 1",
    "uses a pool": f"def work(_): return {GOOD}[0]\nwith mp.Pool(2) as pool: pool.map(work, range(4))",
    "aborts its child": in_a_child(
        "fork", "threading.Event().wait()", f"os.kill(p.pid, 6); p.join(); {GOOD}"
    ),
    "probes for a module": f"subprocess.run([sys.executable, '-c', 'import openvino.nothing'])\n{GOOD}",
    "a library's thread dies": f"import json\nthreading.Thread(target=json.loads, args=['']).start()\n{GOOD}",
    "works in another program": f"def unused(): {GOOD}\nsubprocess.run('true', check=True)",
    "calls its own tests": f"def test_it(): {GOOD}\nfor name in list(globals()):\n"
    "    if name.startswith('test_'): globals()[name]()",
    "waits for a key at the end": f"{GOOD}\ninput('Press Enter')\nprint('bye')",
}


@pytest.mark.parametrize("text", SOUND.values(), ids=SOUND)
def test_a_sound_script_raises_no_alarm(judged, text):
    finding = judged(text)
    assert finding.verdict == "pass", finding


UNTESTABLE = {
    "leaves early": (f"if not os.path.exists('data'): sys.exit()\n{GOOD}", "before any model"),
    "leaves at once": (f"os._exit(0)\n{GOOD}", "before any model"),
    "asks about a GPU": ("Core().get_property('GPU', 'GPU_DEVICE_TOTAL_MEM_SIZE')", "needs the GPU"),
    "main is never called": (f"def main(): {GOOD}", "before any model"),
    "hides a failed read": ("try: Core().read_model('x.xml')\nexcept Exception: pass", "before any model"),
    "defines tests": (
        f"done = {GOOD}\nclass TestIt:\n    def test_it(self): assert not done",
        "nothing calls",
    ),
    "skips its tests": ("import unittest\nunittest.main()", "no test ran"),
    "own error": (f"config = {{}}\nconfig['size']\n{GOOD}", "in its own code"),
    "own raise": (
        f"if not sys.argv[1:]:\n    raise RuntimeError('give me a name')\n{GOOD}",
        "in its own code",
    ),
    "own exit": (f"sys.exit('set things up first')\n{GOOD}", "in its own code"),
    "own error in a thread": (
        f"threading.Thread(target=lambda: (nothing, {GOOD})).start()",
        "in its own code",
    ),
    "waits for a key before its check": (f"out = {GOOD}\ninput()\nassert out[0].sum() == 0", "a keyboard"),
    "needs a locale": (f"{GOOD}\nimport locale; locale.setlocale(locale.LC_ALL, 'xx_XX.UTF-8')", "a locale"),
    "needs an argument": (f"{GOOD}\nprint(sys.argv[1])", "arguments"),
    "needs a variable": (f"{GOOD}\nprint(os.environ['DATA_DIR'])", "environment variable"),
}


@pytest.mark.parametrize(("text", "reason"), UNTESTABLE.values(), ids=UNTESTABLE)
def test_a_script_that_did_not_test_openvino_is_untestable(judged, text, reason):
    finding = judged(text)
    assert finding.verdict == "untestable" and reason in finding.reason, finding


@pytest.mark.parametrize("on", [OLDEST, NEWEST, "3.8"])
def test_it_works_on_the_oldest_and_newest_releases_and_on_the_oldest_python(judged, on):
    on = python_with(MIDDLE, python=on) if on == "3.8" else on
    texts = [FAILING["printed reshape"][0], FAILING["spawned child"][0], UNTESTABLE["leaves early"][0]]
    assert [judged(text, on).verdict for text in texts] == ["fail", "fail", "untestable"]


def test_an_error_that_is_hidden_at_the_end_passes_with_a_note(judged):
    finding = judged(f"try: {BAD}\nexcept RuntimeError: pass")
    assert finding.verdict == "pass" and "hid the error" in finding.notes[0]


def test_a_command_may_fall_back_on_another(judged):
    command = "python repro.py bad || python repro.py"
    assert judged(f"{BAD} if sys.argv[1:] else {GOOD}", command=command).verdict == "pass"


# One Relu from x to y, each a single float.
RELU_ONNX = (
    b'\x08\x07:3\n\x0c\n\x01x\x12\x01y"\x04Relu\x12\x01g'
    b"Z\x0f\n\x01x\x12\n\n\x08\x08\x01\x12\x04\n\x02\x08\x01"
    b"b\x0f\n\x01y\x12\n\n\x08\x08\x01\x12\x04\n\x02\x08\x01B\x02\x10\r"
)


@pytest.mark.parametrize("command", [None, "ovc relu.onnx"])
def test_a_conversion_is_witnessed(judged, command):
    text = "import openvino\nopenvino.convert_model('relu.onnx')"
    finding = judged(text, NEWEST, command=command, files={"relu.onnx": RELU_ONNX})
    assert (finding.verdict, finding.witnessed) == ("pass", True)


def test_tests_that_expect_an_error_or_a_failure_pass(judged):
    text = f"""
        import pytest
        def test_runs(): {GOOD}
        @pytest.mark.xfail
        def test_known(): assert False
        def test_refuses():
            with pytest.raises(RuntimeError) as caught: {BAD}
            print(caught.value)
    """
    assert judged(text, command="pytest -s repro.py").verdict == "pass"


def test_a_new_failing_test_shows_beside_a_known_one_even_with_the_same_words(judged):
    text = "def test_known(): assert False, 'off'\ndef test_new(): assert {}, 'off'"
    fields = {"command": "pytest repro.py", "criteria": Criteria(bug=Bug(pattern="off"))}
    before, after = judged(text.format(True), **fields), judged(text.format(False), **fields)
    assert not same_failure(before, after)
    assert after.message.startswith("2 tests failed (test_known, test_new): off")


TWO_MODELS = """\
for streams in ("1", "{}"):
    out = Core().compile_model(net(), "CPU", {{"NUM_STREAMS": streams}})(ones)
"""
COMPARES = f"def run(): return {GOOD}[0]\nfirst = run()\nprint('lane lost')\nassert (run() == 1).all()"


@pytest.mark.parametrize(
    ("text", "command", "verdict"),
    [
        (TWO_MODELS.format(2), None, "compiles"),
        (TWO_MODELS.format("many"), None, "fail"),
        (TWO_MODELS.format("many") + "    assert out[0].sum() == 4", None, "untestable"),
        (TWO_MODELS.format("many") + "    if out[0].sum() != 4: sys.exit(1)", None, "untestable"),
        (COMPARES, None, "compiles"),
        (f"{NO_KEY} if sys.argv[1:] else {GOOD}", "python repro.py && python repro.py 2", "fail"),
        (GOOD, "python repro.py && python repro.py", "compiles"),
        (f"def test_a(): assert {GOOD}[0].all()\ndef test_b(): {GOOD}", "pytest repro.py", "compiles"),
        (f"def test_a(): assert {GOOD}[0].all()\ndef test_b(): {NO_KEY}", "pytest repro.py", "fail"),
        (f"def test_a(): assert {GOOD}[0].all()\ndef test_b(): {NO_KEY}", "pytest -x repro.py", "untestable"),
    ],
)
def test_compiles_is_true_of_every_model_and_made_up_results_count_for_nothing(
    judged, text, command, verdict
):
    criteria = Criteria(bug=Bug(pattern="lane lost"))
    assert judged(text, command=command, criteria=criteria, checks=["compile"]).verdict == verdict
