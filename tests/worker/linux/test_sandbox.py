"""Each promise holds under bubblewrap, for a fresh process and a fork server's child, and under Landlock."""

import os
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from farm.records.builds import Environment
from farm.records.setup import PrepareRepro
from farm_worker.attempt.workspace import LARGE_FILE
from farm_worker.linux.sandbox.choice import SandboxKind, choose_sandbox
from farm_worker.linux.sandbox.view import Bind, View, read_only
from tests.support.sandboxes import cap_landlock, hide_bubblewrap
from tests.support.services import wait_until
from tests.support.workers import FORKED, Bench, marked, sleeper, stand_in_openvino

TOKEN = "token-that-must-stay-secret"


@pytest.fixture(params=["bubblewrap", "Landlock-2", "Landlock-4", "Landlock-6"])
def kind(request, monkeypatch):
    """Debian 12 has version 2 of Landlock, and Ubuntu 24.04 has version 4."""
    name, _, version = request.param.partition("-")
    if version:
        hide_bubblewrap(monkeypatch)
        cap_landlock(monkeypatch, int(version))
    return SandboxKind(name)


only_bubblewrap = pytest.mark.parametrize("kind", ["bubblewrap"], indirect=True)
only_landlock = pytest.mark.parametrize("kind", ["Landlock-2"], indirect=True)


@pytest.fixture
def bench(kind, settings, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_TOKEN", TOKEN)
    with Bench(settings.model_copy(update={"cache": cache, "token": TOKEN}), tmp_path / "bench") as bench:
        bench.environment = stand_in_openvino(bench)
        yield bench


@pytest.fixture
def output(kind, bench):
    def run(script, **fields):
        outputs = set()
        for siblings in (0, 5) if kind is SandboxKind.BUBBLEWRAP else (0,):
            opening = f"import os, socket, sys, openvino\nassert ({FORKED}) == {bool(siblings)}\nif True:\n"
            outputs.add(bench.output(opening + "  " + script, siblings=siblings, run=siblings, **fields))
        return "\n".join(outputs)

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
    kind, bench, tmp_path, monkeypatch, sandboxed, siblings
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
    forked = bool(siblings) and (kind is SandboxKind.BUBBLEWRAP or not sandboxed)
    assert seen.split() == [str(not sandboxed), str(not sandboxed), str(forked)]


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
    kind, settings, tmp_path, monkeypatch, prefix, whole
):
    home, names = tmp_path / "user", ["bin/python", "lib/os.py", "include/Python.h", "share/data"]
    for path in [home / ".ssh/key", *(home / prefix / name for name in names)]:
        path.parent.mkdir(parents=True)
        path.touch()
    (tmp_path / "link").symlink_to(home)
    monkeypatch.setenv("HOME", str(tmp_path / "link"))
    settings = settings.model_copy(update={"cache": home / ".cache/ov-farm"})
    sandbox = kind.command(settings, View(read_only([home / prefix])))
    paths = [str(path) for path in (home / ".ssh/key", *(home / prefix / name for name in names))]
    script = 'for path; do cat "$path" && echo "$path"; done; true'
    seen = subprocess.check_output([*sandbox, "/bin/sh", "-c", script, "sh", *paths], text=True)
    assert seen.splitlines() == paths[1 : 5 if whole else 4]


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


@pytest.mark.parametrize("network", [False, True])
def test_a_repro_cannot_reach_a_socket_file_of_the_host(output, tmp_path_factory, network):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        script = f"""
            os.symlink({path!r}, "link")
            print([socket.socket(socket.AF_UNIX).connect_ex(name) == 0 for name in ({path!r}, "link")])
        """
        assert output(script, network=network) == "[False, False]"


def test_a_repro_sends_nothing_to_the_host_by_udp_or_an_abstract_socket(output):
    name = f"\0farm-test-{os.getpid()}"
    with (
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
        socket.socket(socket.AF_UNIX) as stream,
    ):
        udp.bind(("127.0.0.1", 0))
        datagrams.bind(name)
        stream.bind(name)
        stream.listen()
        output(f"""
            from contextlib import suppress
            with suppress(OSError): socket.socket(type=socket.SOCK_DGRAM).sendto(b".", {udp.getsockname()})
            with suppress(OSError): socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b".", {name!r})
            with suppress(OSError): socket.socket(socket.AF_UNIX).connect({name!r})
        """)
        assert select.select([udp, datagrams, stream], [], [], 0)[0] == []


def test_a_repro_can_neither_see_nor_signal_nor_limit_a_process_of_the_host(output):
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        script = f"""
            import resource
            for act in (
                lambda pid: os.kill(pid, 15),
                lambda pid: os.killpg(pid, 15),
                lambda pid: resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, 0)),
                lambda pid: os.setpriority(os.PRIO_PROCESS, pid, 19),
                lambda pid: os.sched_setaffinity(pid, [0]),
                lambda pid: open(f"/proc/{{pid}}/cmdline"),
            ):
                try:
                    act({other.pid})
                except (ProcessLookupError, FileNotFoundError):
                    print("absent")
        """
        assert output(script).split() == ["absent"] * 6
        assert other.poll() is None


def test_a_repro_changes_nothing_about_a_file_that_it_may_only_read_or_not_see(kind, settings, tmp_path):
    shown, hidden, work = tmp_path / "shown", tmp_path / "hidden", tmp_path / "work"
    work.mkdir()
    for path in (shown, hidden):
        path.write_text("kept")
    before = [path.stat().st_ctime_ns for path in (shown, hidden)]
    script = f"""if True:
        import contextlib, fcntl, os
        os.chdir("{work}"); os.symlink("{shown}", "a"); os.symlink("{hidden}", "b")
        held = os.open("{shown}", os.O_RDONLY)
        for file in ("{shown}", "{hidden}", "a", "b", held, f"/proc/self/fd/{{held}}"):
            for act in (
                lambda: os.chmod(file, 0o777),
                lambda: os.chown(file, -1, os.getgid()),
                lambda: os.utime(file, (1, 1)),
                lambda: os.truncate(file, 0),
                lambda: os.open(file, os.O_RDONLY | os.O_TRUNC),
                lambda: os.setxattr(file, "user.a", b"b"),
                lambda: os.link(os.path.realpath(file), "linked"),
                lambda: fcntl.ioctl(file, 0x40086602, bytes([0x40, 0, 8, 0, 0, 0, 0, 0])),  # chattr +d
            ):
                with contextlib.suppress(OSError, TypeError):
                    act()
    """
    view = View((*read_only([shown, Path(sys.base_prefix)]), Bind(work, work, writable=True)))
    subprocess.run([*kind.command(settings, view), Path(sys.executable).resolve(), "-c", script], check=True)
    assert [path.stat().st_ctime_ns for path in (shown, hidden)] == before


def test_a_repro_is_not_shown_local_settings_under_usr(output):
    script = "print([path for path in ('/usr/local/etc', '/sys/firmware') if glob.glob(path + '/*')])"
    assert output("import glob; " + script) == "[]"


@only_bubblewrap
def test_a_repro_has_a_loopback_of_its_own(output):
    output("server = socket.create_server(('127.0.0.1', 0)); socket.create_connection(server.getsockname())")


def test_a_repro_has_the_usual_temporary_folders_to_itself(output):
    script = """
        import getpass, mimetypes, pathlib, shutil
        mimetypes.init()
        for folder in ("/tmp", "/dev/shm", os.environ["HOME"]):
            mine = pathlib.Path(folder, "farm-test-mine")
            (mine / "a").mkdir(parents=True)
            (mine / "a/one").write_text("text")
            (mine / "a/one").chmod(0o640)
            os.utime(mine / "a/one", (5, 5))
            shutil.copytree(mine / "a", mine / "b")
            (mine / "b/one").rename(mine / "two")
            (mine / "link").symlink_to(mine / "two")
            shutil.rmtree(mine / "a")
            facts = (mine / "link").stat()
            assert (facts.st_mode & 0o777, facts.st_mtime, (mine / "link").read_text()) == (0o640, 5, "text")
            assert sorted(os.listdir(mine)) == ["b", "link", "two"]
        print(getpass.getuser())
    """
    assert [output(script), output(script)] == ["farm", "farm"]
    assert not Path("/tmp/farm-test-mine").exists()


def test_the_processes_of_a_repro_can_work_together(bench):
    script = """
        import asyncio, multiprocessing, os, subprocess
        from multiprocessing import connection, shared_memory
        if __name__ == "__main__":
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    assert pool.map(abs, [-1]) == [1]
            shared_memory.SharedMemory(create=True, size=8).unlink()
            with connection.Listener("/tmp/s") as listener:
                connection.Client(listener.address).send("said")
                assert listener.accept().recv() == "said"
            asyncio.run(asyncio.sleep(0))
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            os.killpg(child.pid, 15)
            print(child.wait())
    """
    assert bench.output(script) == "-15"


@only_landlock
def test_a_crash_is_seen_and_a_daemon_does_not_outlive_it(bench):
    mark = f"daemon-{os.getpid()}"
    seen = bench.run(sleeper(mark) + "import os; os.abort()")
    assert (seen.signal, seen.fault, marked(mark)) == ("SIGABRT", None, [])


@pytest.mark.parametrize("siblings", [0, 5])
def test_a_repro_cannot_see_another_attempts_files(bench, siblings):
    mark = f"neighbour-{os.getpid()}"
    script = f"import openvino, os; os.system(\"touch {mark} /tmp/{mark}; sh -c 'sleep 600; :' {mark}\")"
    bench.start(script, siblings=siblings)
    wait_until(lambda: marked(mark))
    search = f"find {bench.settings.cache} /tmp/ /var/tmp /proc/*/cwd/ -name {mark} -o -name own 2>/dev/null"
    found = bench.output(f"import openvino, os; os.system('touch own; {search}')", siblings=siblings)
    assert {Path(line).name for line in found.splitlines()} == {"own"}


@only_bubblewrap
def test_a_large_file_is_lent_not_copied(output, bench):
    script = "print(os.path.getsize('big.bin'), os.access('big.bin', os.W_OK))"
    assert output(script, files={"big.bin": bench.store(bytes(LARGE_FILE))}) == f"{LARGE_FILE} False"


@pytest.mark.parametrize("size", [10, LARGE_FILE])
def test_a_repro_may_change_its_files_but_never_the_cached_ones(bench, size):
    files = {"data.bin": bench.store(b"a" * size + os.urandom(8))}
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
    monkeypatch.setattr("farm_worker.attempt.harness_request.MOST_PREPARED_FILES", 2)
    within, past = (
        bench.run(f"for name in {names!r}: open(name, 'w')", repro=PrepareRepro(script="repro.py"))
        for names in ("ab", "abc")
    )
    assert (within.obstacle, list(within.artifacts)) == (None, ["a", "b"])
    assert "more than 2 files" in past.obstacle and not past.artifacts


def test_a_jobs_variables_do_not_reach_bubblewrap(bench):
    log = bench.output("", env={"LD_PRELOAD": "/nowhere.so"}, environment=Environment())
    assert log.count("/nowhere.so") == 1


def test_a_private_folder_inside_a_shown_one_is_covered(kind, settings, tmp_path):
    settings.home.mkdir()
    (settings.home / "token").touch()
    (tmp_path / "shown").touch()
    sandbox = kind.command(settings, View((Bind(tmp_path, tmp_path),)))
    check = f"test -e {tmp_path}/shown -a ! -e {settings.home}/token"
    assert os.spawnv(os.P_WAIT, sandbox[0], [*sandbox, "/bin/sh", "-c", check]) == 0


@only_bubblewrap
def test_a_sandbox_that_does_not_start_is_the_labs_fault(bench, tmp_path, monkeypatch):
    bench.output("")
    broken = tmp_path / "bin" / "bwrap"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken.parent}:{os.environ['PATH']}")
    assert "did not start: bwrap: no user namespaces" in bench.run("import openvino", siblings=5).fault
    assert choose_sandbox(bench.settings) is SandboxKind.LANDLOCK


def test_each_kind_is_chosen_unless_the_sandbox_is_turned_off(kind, settings):
    assert choose_sandbox(settings) is kind
    assert choose_sandbox(settings.model_copy(update={"sandbox": False})) is None
