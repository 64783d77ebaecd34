import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.judge.log_patterns import parse_known_lines
from farm.records.builds import Environment
from farm.records.errors import InputError
from farm.records.files import File
from farm.records.matrix import Bug, Criteria, KnownLines
from farm.records.observation import Ending, Fallback, Observation, Output, Stage, Witness
from farm.records.setup import CUT_MODEL, Cache, Check, CommandRepro, ModelRepro, Precision
from farm.report.reasons import worded
from tests.support.records import GPU, RAN, VIRTUAL, a_setup, raising, seen

COMMAND = CommandRepro(command="./app")
MODEL = ModelRepro(model="net.xml")
UNSEEN = Witness()
NO_MODULE = "ModuleNotFoundError: No module named 'openvino.tools'"
BUILD_FAILED = (
    "[GPU] ProgramBuilder build failed!\nProgram build failed(0_part_0): You may enable OCL source dump"
)


def judge(observation, log="", criteria=None, **setup):
    return worded(judge_attempt(a_setup(**setup), criteria or Criteria(), observation, log))


def witness(**fields):
    return RAN.model_copy(update=fields)


@pytest.mark.parametrize(
    ("observation", "kind"),
    [
        (raising("Stride is zero"), "exception"),
        (seen(exit_code=2), "exit"),
        (seen(ending=Ending.SIGNALLED, signal="SIGSEGV"), "crash"),
        (seen(ending=Ending.TIMEOUT), "timeout"),
        (seen(ending=Ending.FLOOD), "log"),
        (seen(witness=witness(nan_inferences=1)), "nan"),
        (seen(witness=witness(nan_inferences=2, expected_nans=1)), "nan"),
        (seen(witness=Witness(fallback=Fallback(total=True, error="bad key"))), "fallback"),
    ],
)
def test_each_way_of_failing_has_its_kind(observation, kind):
    finding = judge(observation)
    assert (finding.verdict, finding.kind) == ("fail", kind)


@pytest.mark.parametrize(
    "observation",
    [
        Observation(fault="the worker was lost"),
        raising("[Errno 28] No space left on device", "OSError"),
        Observation(exit_code=1, stage=Stage.START),
    ],
)
def test_a_lab_fault_is_never_a_bug(observation):
    assert judge(observation).verdict == "error"


@pytest.mark.parametrize(
    ("observation", "setup", "reason"),
    [
        (Observation(obstacle="no wheel for Python 3.8"), {}, "no wheel"),
        (
            raising("cannot import name 'opset13'", "ImportError", owner="openvino.runtime"),
            {},
            "lacks a name",
        ),
        (raising("no attribute 'Core'", "AttributeError", owner="openvino"), {}, "lacks a name"),
        (raising("No module named 'cv2'", "ModuleNotFoundError", owner="cv2"), {}, "`packages`"),
        (raising("Cannot create SDPA layer a id:3 from unsupported opset: opset13"), {}, "cannot load"),
        (raising("<urlopen error [Errno -3] Temporary failure in name resolution>"), {}, "network: true"),
        (raising("[Errno 2] No such file or directory: 'cat.jpg'", "FileNotFoundError"), {}, "`files`"),
        (raising('"input_model" must be existing file/directory, but "m" does not exist.'), {}, "`files`"),
        (raising("NotFound: Unsupported property NEW_HINT by CPU plugin."), {}, "lacks a property"),
        (seen(exit_code=127, witness=UNSEEN), {"repro": COMMAND}, "lacks the command"),
        (seen(witness=witness(precision="f32")), {"precision": Precision.BF16}, "bf16 hint as f32"),
        (seen(witness=Witness(version="1.0")), {"target": GPU}, "replace: CPU"),
        (raising("wrong on the CPU", witness=Witness(version="1.0")), {"target": GPU}, "never used"),
        (seen(witness=witness(devices=("CPU",))), {"target": GPU}, "ran on the CPU"),
        (seen(witness=UNSEEN), {"target": VIRTUAL, "repro": COMMAND}, "runs no kernels"),
        (seen(exit_code=1, witness=UNSEEN), {"target": VIRTUAL, "repro": COMMAND}, "runs no kernels"),
        (seen(witness=witness(inferences=0)), {"repro": MODEL}, "before the model had run"),
        (seen(witness=witness(compiles=0)), {}, "no model had finished compiling"),
        (seen(witness=witness(loaded_from_cache=False)), {"cache": Cache.WARM}, "from the cache"),
        (seen(witness=UNSEEN), {"repro": COMMAND, "cache": Cache.WARM}, "`cache: warm` was never applied"),
        (seen(witness=UNSEEN), {"repro": COMMAND, "precision": Precision.BF16}, "pass {precision}"),
        (seen(witness=UNSEEN), {"repro": COMMAND, "config": {"NUM_STREAMS": "2"}}, "`config` was never"),
        (seen(witness=Witness(version="1.0")), {"precision": Precision.BF16}, "never applied"),
    ],
)
def test_what_did_not_run_as_asked_is_untestable(observation, setup, reason):
    finding = judge(observation, **setup)
    assert finding.verdict == "untestable"
    assert reason in finding.reason


@pytest.mark.parametrize("module", ["openvino", "transformers"])
@pytest.mark.parametrize("path", ["/cache/a1/m/__init__.py", r"Z:\a (2)\m\__init__.py", "/long" * 100])
def test_environments_that_lack_the_same_name_give_the_same_reason(module, path):
    lack = f"cannot import name 'Op' from '{module}'"
    finding = judge(raising(f"{lack} ({path})", "ImportError", owner=module))
    assert finding.why == judge(raising(lack, "ImportError", owner=module)).why


def test_a_command_that_is_handed_the_precision_passes_unseen():
    repro = CommandRepro(command="./app -p {precision}")
    assert judge(seen(witness=UNSEEN), repro=repro, precision=Precision.BF16).verdict == "pass"


def test_a_failure_before_any_setting_could_apply_still_fails():
    unread = raising("bad weights", stage=Stage.READ, witness=Witness(version="1.0"))
    assert judge(unread, precision=Precision.F32, cache=Cache.COLD).verdict == "fail"


@pytest.mark.parametrize("form", ["E   {}\n", "FAILED test_a.py::test_b - {}\n", "{}\n\n" + "-" * 70 + "\n"])
def test_a_name_that_the_build_lacks_is_seen_through_a_test_runner(form):
    log = form.format(NO_MODULE) + "=====\n" * 9
    assert judge(seen(exit_code=2), log, repro=COMMAND).verdict == "untestable"


@pytest.mark.parametrize(
    ("inferences", "then", "verdict"),
    [
        (1, "wrong results\n", "fail"),
        (1, "", "untestable"),
        (0, "converted\n" * 3, "fail"),
        (0, "giving up\n", "untestable"),
    ],
)
def test_a_printed_import_error_explains_only_a_repro_that_stopped_at_it(inferences, then, verdict):
    ended = seen(exit_code=1, witness=witness(inferences=inferences))
    assert judge(ended, f"{NO_MODULE}\n{then}").verdict == verdict


def test_a_failed_download_that_the_repro_got_over_explains_nothing():
    log = "<urlopen error timed out>\nusing the local copy\ncompiled\nwrong outputs\n"
    assert judge(seen(exit_code=1), log).verdict == "fail"


def test_a_gpu_plugin_can_fail_before_anything_is_compiled():
    asked = Witness(version="1.0", device_name="Arc")
    assert judge(raising("[GPU] query failed", witness=asked), target=GPU).verdict == "fail"


def test_an_attribute_error_of_the_repros_own_is_a_failure():
    assert (
        judge(raising("'list' has no attribute 'shape'", "AttributeError", owner="builtins")).verdict
        == "fail"
    )


@pytest.mark.parametrize("setup", [{"target": VIRTUAL}, {"checks": (Check.COMPILE,)}])
def test_what_stops_at_its_first_inference_only_compiles_whatever_follows(setup):
    stopped = seen(witness=witness(stopped=True, inferences=0), ending=Ending.SIGNALLED, signal="SIGABRT")
    assert judge(stopped, **setup).verdict == "compiles"


def test_a_kernel_that_does_not_compile_has_one_signature_wherever_the_compiler_said_so():
    said = "error: parsing vISA inline assembly failed\n"
    said += "error: Bad subgroup\nerror: backend compiler failed build.\n"
    findings = [
        judge(raising(BUILD_FAILED), said, target=VIRTUAL),
        judge(raising("CL_BUILD_PROGRAM_FAILURE", compiler_log=said), target=VIRTUAL),
        judge(seen(exit_code=1, witness=UNSEEN), said + BUILD_FAILED, target=VIRTUAL, repro=COMMAND),
    ]
    assert {(one.verdict, one.message, one.signature) for one in findings} == {
        ("fail", "Bad subgroup", findings[0].signature)
    }
    assert judge(raising(BUILD_FAILED)).weak


def test_a_pass_that_could_not_be_witnessed_says_so():
    finding = judge(seen(witness=UNSEEN), target=GPU, environment=Environment())
    assert (finding.verdict, finding.witnessed) == ("pass", False)
    assert "could not be witnessed" in finding.notes[0]


def test_a_partial_fallback_is_noted():
    finding = judge(seen(witness=witness(fallback=Fallback(total=False))))
    assert finding.verdict == "pass"
    assert "part of the model" in finding.notes[0]


@pytest.mark.parametrize("bug", [Bug(pattern="lane 3 lost"), Bug(pattern=r"lane \d+ lost$", regex=True)])
def test_the_bugs_text_fails_a_cell_that_exits_zero(bug):
    finding = judge(seen(), "ok\nwarning: lane 3 lost\n", Criteria(bug=bug))
    assert (finding.kind, finding.matches_bug, finding.message) == ("log", True, "warning: lane 3 lost")


def test_the_bugs_text_in_a_tracebacks_source_line_is_not_the_bug():
    log = (
        'Traceback:\n  File "a.py", line 3, in f\n    assert g(), "lane lost"\n           ^^^\nKeyError: 1\n'
    )
    finding = judge(raising("no such key", "KeyError"), log, Criteria(bug=Bug(pattern="lane lost")))
    assert (finding.verdict, finding.matches_bug) == ("fail", False)


def test_a_bug_pattern_that_never_ends_is_refused_by_name():
    finding = judge(seen(), "a" * 5000 + "!", Criteria(bug=Bug(pattern=r"^(a|aa)+\1$", regex=True)))
    assert finding.verdict == "untestable"
    assert "Simplify" in finding.reason


def test_a_line_known_to_mean_a_wrong_result_fails_without_a_bug_key():
    log = "[CRITICAL ERROR] Kernel '_ZTS3foo' removed due to usage of FP64 instructions\n"
    assert judge(seen(), log).kind == "log"


def test_a_farm_can_add_known_lines():
    criteria = Criteria(lines=parse_known_lines("wrong = ['ECC']\nharmless = ['fan']", "known_lines.toml"))
    assert judge(seen(), "ECC hit\n", criteria).message == "ECC hit"
    assert judge(seen(exit_code=1), "ERROR: real\nERROR: fan is loud\n", criteria).message == "real"
    assert criteria.lines == KnownLines(wrong=("ECC",), harmless=("fan",))


@pytest.mark.parametrize("text", ["wrong = [", "wrong = ['(']", "rong = []", "wrong = 3"])
def test_a_mistake_in_known_lines_names_the_file(text):
    with pytest.raises(InputError, match=r"^mine\.toml: "):
        parse_known_lines(text, "mine.toml")


def compared(**fields):
    return (
        Output(
            **{"names": ("y",), "dtype": "float32", "shape": (4,), "expected_shape": (4,), "norm": 1} | fields
        ),
    )


@pytest.mark.parametrize(
    ("outputs", "ran", "criteria", "kind"),
    [
        (compared(error=5e-5), {}, {}, None),
        (compared(error=2e-4), {}, {}, "mismatch"),
        (compared(error=2e-4), {"precision": "f16"}, {}, None),
        (compared(error=1e-2), {"precision": "f16"}, {}, "mismatch"),
        (compared(error=1e-2), {"precision": "bf16"}, {}, None),
        (compared(error=5e-2), {"quantized": True}, {}, None),
        (compared(error=1e-7, norm=0), {}, {}, None),
        (compared(error=float("inf")), {}, {}, "mismatch"),
        (compared(differing=1), {}, {"tolerance": 9}, "mismatch"),
        (compared(expected_shape=(2, 2)), {}, {}, "mismatch"),
        (compared(error=0.4), {}, {"tolerance": 0.5}, None),
        (compared(error=9, nans=1, unexpected_nans=1), {}, {"tolerances": {"y": None}}, None),
        (compared(nans=1, unexpected_nans=1), {}, {}, "nan"),
        (compared(nans=1), {"nan_inferences": 1}, {}, None),
        (compared(nans=1, expected_shape=None), {}, {}, "nan"),
        (compared(nans=1, unexpected_nans=1), {}, {"allow_nan": True}, None),
    ],
)
def test_outputs_are_held_to_the_limit_of_the_precision_that_ran(outputs, ran, criteria, kind):
    assert (
        judge(seen(outputs=outputs, witness=witness(**ran)), "", Criteria(**criteria), repro=MODEL).kind
        == kind
    )


def test_a_tolerance_for_no_output_is_noted_except_on_a_reductions_part():
    ran, slip = seen(outputs=compared(names=("logits",))), Criteria(tolerances={"logit": 1e-6})
    [note] = judge(ran, "", slip, repro=MODEL).notes
    assert '"logit" did nothing' in note
    assert "logits" in note
    assert not judge(ran, "", Criteria(tolerances={"logits": 1e-6}), repro=MODEL).notes
    files = {CUT_MODEL: File(sha256="0" * 64, size=1)}
    assert not judge(ran, "", slip, repro=ModelRepro(model=CUT_MODEL), files=files).notes


@pytest.mark.parametrize(
    ("fields", "witnessed"),
    [({"version": "1.0"}, True), ({"version": "1.0", "hidden_work": True}, False), ({}, False)],
    ids=["only builds a graph", "may work out of sight", "never imports openvino"],
)
def test_a_script_that_needs_no_device_is_witnessed_if_farm_saw_it_use_openvino(fields, witnessed):
    finding = judge(seen(witness=Witness(**fields)))
    assert (finding.verdict, finding.witnessed) == ("pass", witnessed)
