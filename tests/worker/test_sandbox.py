"""Each promise holds for a fresh process and for a fork server's child."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from farm.records.builds import Environment
from farm.records.setup import PrepareRepro
from farm_worker.sandbox import Bind, View, read_only, sandbox_command, sandbox_problem
from farm_worker.stage import LARGE_FILE
from tests.support.workers import FORKED, Bench, eventually, marked, stand_in_openvino

TOKEN = "token-that-must-stay-secret"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def bench(settings, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_TOKEN", TOKEN)
    with Bench(settings.model_copy(update={"cache": cache, "token": TOKEN}), tmp_path / "bench") as bench:
        bench.environment = stand_in_openvino(bench)
        yield bench


@pytest.fixture(params=[0, 5], ids=["fresh", "forked"])
def output(request, bench):
    def run(script, **fields):
        opening = f"import os, socket, sys, openvino\nassert ({FORKED}) == {bool(request.param)}\nif True:\n"
        return bench.output(opening + "  " + script, siblings=request.param, **fields)

    return run


def test_a_repro_cannot_read_the_workers_token(output, bench):
    bench.settings.home.mkdir()
    (bench.settings.home / "token").write_text(TOKEN)
    seen = output(
        f"os.system('env; cat {bench.settings.home}/token /proc/1/root{bench.settings.home}/token')"
    )
    assert "NNCF_CI=1" in seen
    assert TOKEN not in seen


@pytest.mark.parametrize("siblings", [0, 5], ids=["fresh", "forked"])
@pytest.mark.parametrize("sandboxed", [False, True])
def test_only_the_sandbox_hides_the_home_and_the_token_of_another_process(
    bench, tmp_path, monkeypatch, sandboxed, siblings
):
    canary = tmp_path / "user" / "canary"
    canary.parent.mkdir()
    canary.write_text(TOKEN)
    monkeypatch.setenv("HOME", str(canary.parent))
    # /proc shows the variables that a process started with, and none that it set later.
    with (
        subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={"FARM_TOKEN": TOKEN}) as holder,
        Bench(bench.settings, bench.folder, sandboxed=sandboxed) as other,
    ):
        script = f"""
            import openvino, os
            for path in ("/proc/{holder.pid}/environ", "{canary}"):
                print(os.path.exists(path) and b"{TOKEN}" in open(path, "rb").read())
            print({FORKED})
        """
        seen = other.output(script, environment=bench.environment, siblings=siblings)
        holder.kill()
    assert seen.split() == [str(not sandboxed), str(not sandboxed), str(bool(siblings))]


@pytest.mark.parametrize(
    ("prefix", "whole"),
    [
        ("", False),
        (".local", False),
        (".local/share/uv/python/cpython-3.12", True),
        (".pyenv/versions/3.12.1", True),
        ("miniconda3", True),
        (".cache/ov-farm/environments/one", True),
    ],
)
def test_a_python_under_the_home_is_shown_without_the_users_data(
    settings, tmp_path, monkeypatch, prefix, whole
):
    home, names = tmp_path / "user", ["bin/python", "lib/os.py", "include/Python.h", "share/data"]
    for path in [home / ".ssh/key", *(home / prefix / name for name in names)]:
        path.parent.mkdir(parents=True)
        path.touch()
    (tmp_path / "link").symlink_to(home)
    monkeypatch.setenv("HOME", str(tmp_path / "link"))
    settings = settings.model_copy(update={"cache": home / ".cache/ov-farm"})
    sandbox = sandbox_command(settings, View(read_only([home / prefix])))
    seen = subprocess.check_output([*sandbox, "/usr/bin/find", home, "-type", "f"], text=True)
    assert set(seen.splitlines()) == {str(home / prefix / name) for name in names[: 4 if whole else 3]}


def test_a_repro_sees_nothing_private_of_the_host(output, bench, pytestconfig):
    hidden = [__file__, str(pytestconfig.rootpath / "pyproject.toml"), str(bench.folder)]
    hidden += [f"{bench.settings.cache}/files", "/etc/shadow", "/etc/environment", "/etc/systemd", "/run"]
    assert output(f"print([path for path in {hidden} if os.path.exists(path)])") == "[]"


def test_a_repro_cannot_write_to_its_environment(output):
    script = """
        for folder in (sys.prefix, sys.base_prefix, openvino.__path__[0], "/usr", "/", "/dev"):
            try:
                open(folder + "/planted", "x")
            except OSError as error:
                print(error.strerror)
    """
    assert output(script).splitlines() == ["Read-only file system"] * 6


def test_a_repro_has_no_capabilities_and_no_say_in_the_kernel(output):
    script = """
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        print(status["CapEff"], status["CapPrm"])
        print(os.access("/proc/sys/kernel/core_pattern", os.W_OK), os.access("/proc/sysrq-trigger", os.W_OK))
    """
    assert output(script).split() == ["0" * 16, "0" * 16, "False", "False"]


@pytest.mark.parametrize("network", [False, True])
def test_a_repro_reaches_a_server_on_loopback_only_with_network(output, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"print(socket.socket().connect_ex({server.getsockname()}) == 0)"
        assert output(script, network=network) == str(network)


def test_a_repro_can_talk_to_itself_and_use_the_usual_temporary_folders(output):
    script = """
        import getpass, multiprocessing
        server = socket.create_server(("127.0.0.1", 0))
        socket.create_connection(server.getsockname())
        multiprocessing.Lock()
        for folder in ("/tmp", "/dev/shm", os.environ["HOME"]):
            open(folder + "/mine", "x")
        print(getpass.getuser())
    """
    assert [output(script), output(script)] == ["farm", "farm"]


@pytest.mark.parametrize("siblings", [0, 5])
def test_a_repro_cannot_see_another_attempts_files(bench, siblings):
    mark = f"neighbour-{os.getpid()}"
    script = f"import openvino, os; os.system(\"touch {mark} /tmp/{mark}; sh -c 'sleep 600; :' {mark}\")"
    bench.start(script, siblings=siblings)
    eventually(lambda: marked(mark))
    search = f"find {bench.settings.cache} /tmp/ /var/tmp /proc/*/cwd/ -name {mark} -o -name own 2>/dev/null"
    found = bench.output(f"import openvino, os; os.system('touch own; {search}')", siblings=siblings)
    assert {Path(line).name for line in found.splitlines()} == {"own"}


def test_a_large_file_is_lent_not_copied(output, bench):
    script = "print(os.path.getsize('big.bin'), os.access('big.bin', os.W_OK))"
    assert output(script, files={"big.bin": bench.store(bytes(LARGE_FILE))}) == f"{LARGE_FILE} False"


@pytest.mark.parametrize("size", [10, LARGE_FILE])
def test_a_repro_may_change_its_files_but_never_the_cached_ones(bench, size):
    files = {"data.bin": bench.store(b"a" * size)}
    script = (
        "data = open('data.bin', 'r+b'); print(data.read(1)); data.seek(0); data.write(b'b'); data.close()"
    )
    assert [bench.output(script, files=files), bench.output(script, files=files)] == ["b'a'", "b'a'"]
    assert bench.fetched.count(files["data.bin"].sha256) == 1


def test_the_worker_follows_no_link_and_opens_no_pipe_that_a_repro_leaves(bench, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private" / "token").write_text(TOKEN)
    script = f"""
        import os
        os.symlink("{tmp_path}/private/token", "stolen")
        os.symlink("{tmp_path}/private", "folder")
        os.mkfifo("pipe")
        os.mkfifo("../out/journals/1")
        open("made", "w").write("honest")
    """
    seen = bench.run(script, repro=PrepareRepro(script="repro.py"))
    assert (seen.fault, seen.exit_code, list(seen.artifacts)) == (None, 0, ["made"])
    assert (tmp_path / "private" / "token").read_text() == TOKEN


def test_prepare_may_leave_only_so_many_files(bench, monkeypatch):
    monkeypatch.setattr("farm_worker.briefing.MOST_PREPARED_FILES", 2)
    within, past = (
        bench.run(f"for name in {names!r}: open(name, 'w')", repro=PrepareRepro(script="repro.py"))
        for names in ("ab", "abc")
    )
    assert (within.obstacle, list(within.artifacts)) == (None, ["a", "b"])
    assert "more than 2 files" in past.obstacle and not past.artifacts


def test_a_jobs_variables_do_not_reach_bubblewrap(bench):
    log = bench.output("", env={"LD_PRELOAD": "/nowhere.so"}, environment=Environment())
    assert log.count("/nowhere.so") == 1


def test_a_private_folder_inside_a_shown_one_is_covered(settings, tmp_path):
    settings.home.mkdir()
    (settings.home / "token").touch()
    (tmp_path / "shown").touch()
    sandbox = sandbox_command(settings, View((Bind(tmp_path, tmp_path),)))
    check = f"test -e {tmp_path}/shown -a ! -e {settings.home}/token"
    assert os.spawnv(os.P_WAIT, sandbox[0], [*sandbox, "/bin/sh", "-c", check]) == 0


def test_a_sandbox_that_does_not_start_is_the_labs_fault(bench, tmp_path, monkeypatch):
    bench.output("")
    broken = tmp_path / "bin" / "bwrap"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken.parent}:{os.environ['PATH']}")
    assert "did not start: bwrap: no user namespaces" in bench.run("import openvino", siblings=5).fault
    assert sandbox_problem(bench.settings) == "bwrap: no user namespaces"


def test_the_sandbox_works_here_unless_turned_off_or_missing(settings, monkeypatch):
    assert sandbox_problem(settings) is None
    assert "FARM_SANDBOX" in sandbox_problem(settings.model_copy(update={"sandbox": False}))
    monkeypatch.setenv("PATH", "")
    assert "not installed" in sandbox_problem(settings)
