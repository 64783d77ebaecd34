import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.matrix import Criteria
from farm.records.observation import Witness
from farm.records.reasons import Code
from farm.records.setup import CommandRepro
from tests.support.records import RAN, a_setup, seen

SETUP = a_setup(repro=CommandRepro(command="cmake -B build && cmake --build build && build/repro"))
MAKE = "\ngmake[2]: *** [CMakeFiles/repro.dir/build.make:76: main.cpp.o] Error 1\ngmake: *** [all] Error 2\n"


@pytest.mark.parametrize(
    ("log", "code"),
    [
        ("/work/repro.cpp:9:14: error: 'class ov::Core' has no member named 'new_call'", Code.NOT_BUILT),
        ("main.cpp:(.text+0x2f): undefined reference to `ov::Core::Core()'", Code.NOT_BUILT),
        ("c++: fatal error: Killed signal terminated program cc1plus", Code.NOT_BUILT),
        (
            "CMake Error at CMakeLists.txt:2 (project):\n  No CMAKE_CXX_COMPILER could be found.",
            Code.NOT_BUILT,
        ),
        (
            "CMake Error at CMakeLists.txt:4 (find_package):\n"
            '  Could not find a package configuration file provided by "OpenVINO" with any',
            Code.NO_HEADERS,
        ),
        ("main.cpp:1:10: fatal error: openvino/openvino.hpp: No such file or directory", Code.NO_HEADERS),
    ],
)
def test_a_program_that_cannot_be_built_is_untestable(log, code):
    finding = judge_attempt(SETUP, Criteria(), seen(exit_code=2, witness=Witness()), log + MAKE)
    assert (finding.verdict, finding.why.code) == ("untestable", code)
    assert "/work" not in str(finding.why)


@pytest.mark.parametrize(
    "log",
    [
        "main.cpp:3:9: warning: unused variable 'x'\nthe outputs differ",
        "1:77:5: error: use of undeclared identifier 'eltwise0_data0'",
    ],
)
def test_a_program_that_make_runs_can_still_fail(log):
    assert judge_attempt(SETUP, Criteria(), seen(exit_code=2, witness=RAN), log + MAKE).verdict == "fail"
