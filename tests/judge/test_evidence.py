"""The rules for strangers' scripts that need no real run."""

import os

import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.builds import Environment
from farm.records.matrix import Bug, Criteria
from farm.records.observation import Ending, Raised, SideFailure, Stage, Witness
from farm.records.reasons import Code
from farm.records.setup import Check, CommandRepro
from tests.support.records import RAN, a_setup, seen

IDLE = Witness(version="1.0", holds_model_call=True)
ABORT = {"ending": Ending.SIGNALLED, "signal": "SIGABRT", "exit_code": None}
NO_DISPLAY = "qt.qpa.xcb: could not connect to display\nAvailable platform plugins are: xcb.\n"


def judge(observation, log="", criteria=None, **setup):
    return judge_attempt(a_setup(**setup), criteria or Criteria(), observation, log)


def error(message, type="RuntimeError", origin="repro", stage=Stage.RUN):
    return Raised(type=type, message=message, origin=origin, stage=stage)


def os_error(number, source):
    return error(f"[Errno {number}] {os.strerror(number)}", "OSError").replace(source=source)


def aside(place, message, test="", **fields):
    return SideFailure(place=place, raised=error(message, **fields), test=test)


@pytest.mark.parametrize(
    ("observation", "log", "need"),
    [
        (seen(**ABORT), NO_DISPLAY, "a screen"),
        (seen(raised=error("", "BdbQuit")), "", "a keyboard"),
        (seen(raised=error("name 'display' is not defined", "NameError")), "", "a notebook"),
        (seen(raised=error("[Errno 1] Operation not permitted", "PermissionError")), "", "more privileges"),
        (seen(raised=os_error(6, "user = os.getlogin()")), "", "a login session"),
        (seen(raised=os_error(22, "os.sched_setaffinity(0, {31})")), "", "more CPUs"),
        (seen(**ABORT), "what():  locale::facet::_S_create_c_locale name not valid\n", "a locale"),
        (
            seen(raised=error("no display name and no $DISPLAY environment variable", "TclError")),
            "",
            "a screen",
        ),
        (
            seen(raised=error("Torch not compiled with CUDA enabled", "AssertionError", "assertion")),
            "",
            "CUDA",
        ),
        (
            seen(raised=error("!ssize.empty()", "error")),
            "imread_('a.jpg'): can't open/read file\n",
            "an image file",
        ),
    ],
)
def test_what_the_machine_lacks_is_not_openvinos_failure(observation, log, need):
    why = judge(observation, log).why
    assert (why.code, why.data["need"]) == (Code.MACHINE_LACKS, need)


@pytest.mark.parametrize(
    ("observation", "log"),
    [
        (seen(**ABORT | {"signal": "SIGSEGV"}), NO_DISPLAY),
        (seen(raised=os_error(22, "stream.seek(size)")), ""),
        (seen(raised=error("bad stride", origin="openvino")), f"can't open/read file\n{NO_DISPLAY}"),
    ],
)
def test_a_warning_about_the_machine_explains_no_other_failure(observation, log):
    assert judge(observation, log).verdict == "fail"


def test_a_lack_that_the_job_names_as_its_bug_is_a_failure():
    assert judge(seen(**ABORT), NO_DISPLAY, Criteria(bug=Bug(pattern="qt.qpa"))).verdict == "fail"


@pytest.mark.parametrize(
    ("witness", "setup", "verdicts"),
    [
        (IDLE, {}, ["untestable", "untestable"]),
        (IDLE.model_copy(update={"hidden_work": True}), {}, ["pass", "fail"]),
        (IDLE, {"environment": Environment()}, ["pass", "fail"]),
        (Witness(), {"repro": CommandRepro(command="./app && python check.py")}, ["pass", "fail"]),
    ],
)
def test_seeing_no_work_counts_only_where_farm_could_have_seen_it(witness, setup, verdicts):
    endings = [seen(witness=witness), seen(witness=witness, exit_code=1, raised=error("no key", "KeyError"))]
    assert [judge(ending, **setup).verdict for ending in endings] == verdicts


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ({"ending": Ending.TIMEOUT, "stage": Stage.RUN}, "in the thread"),
        ({"raised": error("no result", "AssertionError", "assertion")}, "in the thread"),
        ({"raised": error("in main", origin="openvino")}, "in main"),
        ({"ending": Ending.TIMEOUT, "stage": Stage.INFER}, "no end within the time limit during inference"),
    ],
)
def test_a_threads_failure_is_told_in_place_of_what_only_followed_from_it(ending, message):
    assert judge(seen(side_failures=(aside("thread", "in the thread"),), **ending)).message == message


def test_a_test_that_cannot_run_hides_no_test_that_fails():
    lacking = aside("test", "No module named 'scipy'", "a.py::test_a", type="ModuleNotFoundError")
    failing = aside("test", "bad stride", "a.py::test_b")
    assert judge(seen(side_failures=(lacking,))).verdict == "untestable"
    assert judge(seen(side_failures=(lacking, failing))).verdict == "fail"


def test_a_second_failing_test_that_changes_its_cause_changes_the_signature():
    known = aside("test", "always wrong", "test_a")
    rows = [
        seen(side_failures=(known, aside("test", cause, "test_b"))) for cause in ("bad stride", "no kernel")
    ]
    assert len({judge(one).signature for one in rows}) == 2


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        ({"ending": Ending.TIMEOUT, "stage": Stage.RUN}, "untestable"),
        ({**ABORT, "stage": Stage.RUN}, "untestable"),
        ({**ABORT, "stage": Stage.COMPILE}, "fail"),
        ({**ABORT, "stage": Stage.EXIT}, "compiles"),
        ({"side_failures": (aside("thread", "came before the first inference"),)}, "fail"),
    ],
)
def test_after_a_skipped_inference_only_a_failure_to_compile_counts(ending, verdict):
    witness = RAN.model_copy(update={"stopped": True, "skip_notice": "skipped"})
    assert judge(seen(witness=witness, **ending), checks=(Check.COMPILE,)).verdict == verdict


def test_failed_tests_are_named_with_their_whole_parameters():
    tests = [aside("test", "off", f"t.py::Ops::test_op[ov::{op}]", origin="assertion") for op in "AB"]
    finding = judge(seen(side_failures=tuple(tests)))
    assert finding.message == "2 tests failed (test_op[ov::A], test_op[ov::B]): off"
