import os

import pytest

from farm.records.observation import Stage
from farm.records.setup import PrepareRepro, ScriptRepro
from tests.support.harness import MIDDLE, NEWEST, OLDEST, python_with

RELEASES = [OLDEST, MIDDLE, NEWEST]


def preloaded(program, request):
    """As a fork server's child finds things."""
    start = f"sys.path[0] = {os.path.dirname(program)!r}; import farm_harness.main as main"
    load = "import farm_harness.preloading as ahead; ahead.preload(['numpy', 'openvino'])"
    return ["-c", f"import sys; {start}; {load}; main.run({str(request)!r})"]


def test_a_script_runs_as_python_would_run_it_and_keeps_its_own_module_names(bench):
    files = {
        "job/repro.py": """
            import importlib.util, os, sys, main, model, request
            print(__name__, sys.argv, main.X + model.X + request.X, os.path.basename(os.getcwd()))
            print([importlib.util.find_spec(name) for name in ("farm", "farm_worker", "journal")])
            sys.exit(7)
        """,
        **{f"job/{name}.py": "X = 1" for name in ("main", "model", "request")},
    }
    ran = bench.run(ScriptRepro(script="job/repro.py", args=("a b", "-c")), files=files, folder="job")
    assert ran.log == "__main__ ['repro.py', 'a b', '-c'] 3 job\n[None, None, None]\n"
    assert (ran.status, ran.seen.raised, ran.witness.version) == (7, None, None)


def test_a_traceback_has_no_frame_of_the_harness_and_the_causes_are_kept(bench):
    ran = bench.script("""
        try:
            Core().compile_model(net(), "CPU", {"NO_SUCH_KEY": "1"})
        except RuntimeError as error:
            raise ValueError("no good") from error
    """)
    assert "harness" not in ran.log and "repro.py" in ran.log and ran.status == 1
    raised = ran.seen.raised
    assert (raised.type, raised.message, raised.stage) == ("ValueError", "no good", Stage.RUN)
    assert "NO_SUCH_KEY" in raised.causes[0] and raised.source == 'raise ValueError("no good") from error'


@pytest.mark.parametrize(
    ("text", "kind", "owner"),
    [
        ("ops.no_such_operation", "AttributeError", "openvino"),
        ("Core().no_such_method", "AttributeError", "openvino"),
        ("from openvino import NoSuchName", "ImportError", "openvino"),
        ("None.no_such_method", "AttributeError", ""),
        ("def broken(:", "SyntaxError", ""),
    ],
)
@pytest.mark.parametrize("python", [None, "3.8"])
def test_a_missing_name_comes_with_its_owner(bench, text, kind, owner, python):
    raised = bench.script(text, python_with(MIDDLE, python=python)).seen.raised
    assert (raised.type, raised.owner.partition(".")[0]) == (kind, owner)


@pytest.mark.parametrize("version", RELEASES)
def test_every_name_for_an_accelerator_means_the_cells_device(bench, version):
    text = """
        core = Core()
        assert "GPU.1" in core.available_devices and core.get_property("NPU", "FULL_DEVICE_NAME")
        core.set_property("GPU", {"GPU_ENABLE_LOOP_UNROLLING": "NO", "PERFORMANCE_HINT": "LATENCY"})
        core.set_property({"CACHE_DIR": ""})
        assert list(core.get_versions("GPU")) == ["GPU"]
        assert set(core.query_model(net(), "GPU").values()) == {"CPU"}
        for name in ("GPU.1", "NPU", "AUTO:GPU,CPU", "HETERO:GPU,CPU"):
            core.compile_model(net(), name)
        core.compile_model(net(), config={"PERFORMANCE_HINT": "CUMULATIVE_THROUGHPUT"})
        compiled = core.compile_model(model=net(), device_name="GPU", config={"GPU_QUEUE_THROTTLE": "LOW"})
        core.import_model(compiled.export_model(), "GPU")(ones)
        ov.compile_model(net())
    """
    ran = bench.script(text, version)
    assert ran.status == 0, ran.log
    assert (ran.witness.compiles, ran.witness.inferences, ran.witness.devices) == (8, 1, ("CPU",))


def test_what_the_job_sets_beats_the_script_and_what_it_leaves_out_does_not(bench):
    text = """
        config = {"INFERENCE_PRECISION_HINT": "nonsense", "NUM_STREAMS": "1", "PERF_COUNT": "YES"}
        compiled = Core().compile_model(net(), "CPU", config)
        print(compiled.get_property("PERF_COUNT") in ("NO", False), compiled.get_property("NUM_STREAMS"))
    """
    ran = bench.script(text, precision="f32", config={"PERF_COUNT": "NO"})
    assert (ran.log, ran.witness.precision) == ("True 1\n", "f32")


EVERY_ROUTE = """
    compiled = Core().compile_model(net(ops.sqrt), "CPU")
    for data in (ones, -ones, ones * np.nan):
        compiled(data)
        compiled.infer_new_request({0: data})
        request = compiled.create_infer_request()
        request.infer([data])
        request.start_async({"x": data})
        request.wait()
        queue = ov.AsyncInferQueue(compiled, 2)
        queue.set_callback(lambda request, userdata: None)
        for _ in range(3):
            queue.start_async([data])
        queue.wait_all()
        next(iter(queue)).infer([data])
"""


@pytest.mark.parametrize(
    ("version", "python", "launcher"),
    [(OLDEST, None, None), (MIDDLE, "3.8", None), (NEWEST, None, None), (NEWEST, None, preloaded)],
)
def test_every_route_to_an_inference_is_counted_and_nan_only_from_finite_inputs(
    bench, version, python, launcher
):
    ran = bench.script(EVERY_ROUTE, python_with(version, python=python), launcher=launcher)
    assert (ran.status, ran.witness.inferences, ran.witness.nan_inferences) == (0, 24, 8), ran.log
    assert ran.witness.version == version and ran.witness.build


@pytest.mark.parametrize(
    "route",
    [
        "compiled(ones)",
        "compiled.create_infer_request().start_async([ones])",
        "ov.AsyncInferQueue(compiled, 1).start_async([ones])",
        "ov.AsyncInferQueue(compiled, 1)[0].infer([ones])",
    ],
)
def test_no_except_can_swallow_the_stop_at_the_first_inference(bench, route):
    text = f"""
        compiled = Core().compile_model(net())
        print("before")
        try:
            {route}
        except BaseException:
            pass
        print("after")
    """
    ran = bench.script(text, checks=["compile"])
    assert (ran.status, ran.log, ran.witness.stopped, ran.witness.inferences) == (0, "before\n", True, 0)


POOL = """
    import multiprocessing

    def work(_):
        return float(Core().compile_model(net(), "GPU")(ones)[0].sum())

    if __name__ == "__main__":
        with multiprocessing.get_context("{}").Pool(1) as pool:
            print(pool.map(work, [1, 2]))
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_scripts_own_processes_are_witnessed(bench, method):
    ran = bench.script(POOL.format(method))
    assert (ran.log, ran.witness.inferences) == ("[4.0, 4.0]\n", 2)


def test_a_parent_does_not_wait_for_a_child_that_was_stopped(bench):
    ran = bench.script(POOL.format("fork"), checks=["compile"])
    assert (ran.status, ran.witness.stopped, ran.seen.raised) == (0, True, None)


def test_counts_survive_kill_9(bench):
    ran = bench.script("""
        import os
        compiled = Core().compile_model(net())
        for _ in range(2000):
            compiled(ones)
        os.kill(os.getpid(), 9)
    """)
    assert (ran.status, ran.seen.stage, ran.witness.inferences) == (-9, Stage.RUN, 2000)


def test_prepare_gives_the_regular_files_that_it_wrote_or_changed(bench):
    files = {
        "make.py": """
            import os, same
            os.makedirs("deep")
            for name in ("deep/new.bin", "changed.txt"):
                open(name, "w").write("new")
            os.symlink(os.path.abspath("same.py"), "link")
            os.symlink("deep", "linked")
            os.mkfifo("pipe")
        """,
        "same.py": "",
        "changed.txt": "old",
    }
    ran = bench.run(PrepareRepro(script="make.py"), files=files)
    assert sorted(ran.artifacts) == ["changed.txt", "deep/new.bin"]
