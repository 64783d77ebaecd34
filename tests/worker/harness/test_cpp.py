"""The native witness in a C++ program, with each ABI of std::string."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from farm.records.observation import Scope, Stage
from farm.records.setup import CommandRepro
from farm_worker.witness.build import SOURCES
from tests.support.harness import NEWEST, OLDEST, python_with

XE = "virtual-iris-xe"
PROGRAM = """
#include <openvino/runtime/core.hpp>
#include <openvino/op/sqrt.hpp>
#include <iostream>

void run(const std::string& step) {
    static ov::Core core;
    auto x = std::make_shared<ov::op::v0::Parameter>(ov::element::f32, ov::Shape{1});
    ov::OutputVector root{std::make_shared<ov::op::v0::Sqrt>(x)};
    auto model = std::make_shared<ov::Model>(root, ov::ParameterVector{x});
    if (step == "throw") core.compile_model(model, "GPU", {{"NO_SUCH_KEY", "1"}});
    if (step == "catch")
        try { run("throw"); } catch (const std::exception& error) { std::cout << error.what(); return; }
    if (step == "abort") abort();
    ov::AnyMap own{{"GPU_QUEUE_THROTTLE", "LOW"}, ov::enable_profiling(true), ov::num_streams(1)};
    auto compiled = step == "default" ? core.compile_model(model) : core.compile_model(model, "GPU.1", own);
    if (step == "show") std::cout << compiled.get_property(ov::enable_profiling) << "\\n";
    auto request = compiled.create_infer_request();
    *request.get_input_tensor().data<float>() = step == "nan" ? -1 : 4;
    if (step == "async") request.start_async(), request.wait(); else request.infer();
    std::cout << step << " " << *request.get_output_tensor().data<float>() << std::endl;
}

int main(int count, char** steps) {
    for (int index = 1; index < count; index++) run(steps[index]);
}
"""


def package_of(version):
    return next(python_with(version).parents[1].glob("lib/*/site-packages/openvino"))


@pytest.fixture(scope="module", params=[("2025.4.1", 0), (NEWEST, 1)], ids=["old ABI", "new ABI"])
def program(request, tmp_path_factory):
    version, abi = request.param
    package, path = package_of(version), tmp_path_factory.mktemp("cpp") / "repro"
    library = next(package.glob("libs/libopenvino.so.*"))
    options = [f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-I{package}/include", f"-Wl,-rpath,{library.parent}"]
    command = ["g++", "-std=c++17", "-xc++", "-", "-xnone", library, *options, "-o", path]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    return version, path


@pytest.fixture
def run(bench, program):
    version, path = program
    return lambda steps, **fields: bench.run(CommandRepro(command=f"{path} {steps}"), version, **fields)


def test_it_is_sent_to_the_cells_device_with_the_jobs_settings_and_counted(run, program):
    ran = run("show default async nan", precision="f32", config={"PERF_COUNT": "NO"})
    assert ran.status == 0 and ran.log.startswith("0\nshow 2\ndefault 2\nasync 2\n"), ran.log
    witness = ran.witness
    assert (witness.compiles, witness.inferences, witness.nan_inferences) == (4, 4, 1)
    assert (witness.devices, witness.precision) == (("CPU",), "f32")
    (library,) = witness.libraries
    assert Path(library.path).parent == package_of(program[0]).resolve() / "libs"
    assert library.build == witness.build and library.build.startswith(program[0])


def test_an_exception_that_nothing_catches_is_an_error_and_no_crash(run):
    ran = run("throw")
    assert (ran.seen.raised.type, ran.seen.raised.stage) == ("ov::Exception", Stage.COMPILE)
    assert "NO_SUCH_KEY" in ran.seen.raised.message and ran.seen.side_failures == ()


def test_a_caught_error_counts_until_something_succeeds(run):
    assert [failure.place for failure in run("catch").seen.side_failures] == [Scope.CAUGHT]
    assert run("catch default").seen.side_failures == ()


def test_an_abort_after_a_caught_error_is_a_crash(run):
    ran = run("catch abort")
    assert (ran.status, ran.seen.raised, ran.seen.crash_library) == (-signal.SIGABRT, None, "repro")


def test_the_jobs_own_preloaded_library_is_loaded_too(run):
    ran = run("default && grep -c -m1 libanl /proc/self/maps", env={"LD_PRELOAD": "libanl.so.1"})
    assert (ran.log, ran.witness.inferences) == ("default 2\n1\n", 1)


def test_on_a_virtual_gpu_it_goes_on_to_its_next_model_with_zeros(run):
    ran = run("first second", gpu=XE)
    assert (ran.status, ran.witness.compiles, ran.witness.inferences) == (0, 2, 0)
    assert ran.log.endswith(f"{ran.witness.skip_notice}\nfirst 0\nsecond 0\n")


def test_on_a_virtual_gpu_it_ends_where_its_source_has_no_more_to_compile(run):
    ran = run("async second", gpu=XE, files={"main.cpp": "int main() { core.compile_model(model); }"})
    assert (ran.status, ran.witness.stopped, ran.witness.compiles_left) == (0, True, False)
    assert run("async second", gpu=XE).witness.compiles_left


@pytest.mark.parametrize("version", [OLDEST, "2025.4.1", NEWEST])
def test_every_overload_that_loads_a_model_is_replaced(version):
    library = next(package_of(version).glob("libs/libopenvino.so.*"))
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    loading = set(re.findall(r"_ZNK?2ov4Core\d+(?:read|compile|import|query)_model\w+", symbols))
    assert len(loading) > 10 and loading <= set(re.findall(r"\w+", (SOURCES / "hooks.def").read_text()))
