"""A failure counts only when the lab is not to blame for it."""

import base64
import hashlib
import os
import resource
import shutil
import signal
import zipfile

import psutil
import pytest

from farm.judge.attempt_verdict import passes
from farm.records.builds import Build, Channel, Environment, Wheel
from farm.records.observation import Ending
from farm.records.setup import Check, PrepareRepro
from farm_worker.linux import limits
from farm_worker.worker import Worker
from tests.support.environments import built
from tests.support.indexes import make_wheel, serve_index, use_only
from tests.support.services import wait_until
from tests.support.workers import FORKED, Bench

MB = 2**20
SOURCE = "import os; NUMBER = open(os.path.join(os.path.dirname(__file__), 'number')).read()"
CHECK = "import probe; assert probe.NUMBER == '42'"


def hashed_wheel(folder, name, version, listed="42"):
    """As real wheels do, it lists the hash of its file `number`."""
    path = make_wheel(folder, name, version, SOURCE, files={f"{name}/number": "42"})
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    digest = base64.urlsafe_b64encode(hashlib.sha256(listed.encode()).digest()).rstrip(b"=")
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content.replace(b"number,,", b"number,sha256=" + digest + b",2"))
    return path


@pytest.fixture
def index(tmp_path, monkeypatch):
    with serve_index(tmp_path / "index") as index:
        use_only(monkeypatch, index.url)
        hashed_wheel(index.folder, "probe", "1.0")
        make_wheel(index.folder, "other", "1.0")
        yield index


@pytest.fixture
def bench(settings, tmp_path, index):
    own = settings.model_copy(update={"cache": tmp_path / "cache"})
    with Bench(own, tmp_path / "bench", memory=600 * MB, slots=4) as bench:
        bench.worker = Worker(own, bench.host, bench, passes)
        bench.environment = Environment(packages={"probe": ""})
        yield bench


def installed(bench, environment=None):
    return built(bench.worker.environments, environment or bench.environment)


def packages(bench, environment=None):
    return next(installed(bench, environment).root.glob("lib/*/site-packages"))


def change_quietly(folder):
    path = folder / "probe/number"
    before = path.stat()
    path.write_text("41")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def change_bytecode(folder):
    path = next(folder.glob("probe/__pycache__/*.pyc"))
    path.write_bytes(path.read_bytes().replace(b"NUMBER", b"NUMBEQ"))


def cut_metadata_too(folder):
    for path in ("probe/number", "probe-1.0.dist-info/METADATA", "probe-1.0.dist-info/WHEEL"):
        os.truncate(folder / path, 0)


DAMAGE = {
    "cut short": lambda folder: os.truncate(folder / "probe/number", 1),
    "changed": change_quietly,
    "bytecode": change_bytecode,
    "metadata": cut_metadata_too,
    "deleted": lambda folder: [shutil.rmtree(path) for path in folder.glob("probe*")],
    "added": lambda folder: (folder / "a.pth").write_text("import sys; sys.modules['probe'] = sys"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_environment_is_rebuilt_and_so_are_those_that_share_its_files(bench, damage):
    older, newer = (Environment(packages={"probe": "", "other": pin}) for pin in ("", "==1.0"))
    installed(bench, older)
    assert bench.run("raise SystemExit(1)").exit_code == 1  # So it has been found whole once.
    DAMAGE[damage](packages(bench))
    for environment in (newer, bench.environment, older):
        bench.output(CHECK, environment=environment)


def test_a_passing_cell_is_not_checked_and_a_true_failure_rebuilds_nothing(bench):
    first = installed(bench)
    assert bench.run("raise SystemExit(3)").exit_code == 3
    change_quietly(packages(bench))
    assert bench.output("print('fine')") == "fine"
    assert installed(bench) == first


def test_what_prepare_makes_comes_from_a_whole_environment(bench):
    change_quietly(packages(bench))
    script = "import probe; open('made', 'w').write(probe.NUMBER)"
    seen = bench.run(script, repro=PrepareRepro(script="repro.py"))
    assert (bench.folder / seen.artifacts["made"].sha256).read_text() == "42"


def test_text_that_will_be_compared_comes_from_a_whole_environment(bench):
    change_quietly(packages(bench))
    assert bench.output("import probe; print(probe.NUMBER)", checks=(Check.STDOUT,)) == "42"


def test_a_wheel_that_lists_a_wrong_hash_can_still_fail(bench, index):
    hashed_wheel(index.folder, "probe", "2.0", listed="43")
    seen = bench.run("raise SystemExit(3)")
    assert (seen.fault, seen.exit_code, seen.packages) == (None, 3, {"probe": "2.0"})


def test_a_fork_server_does_not_keep_what_it_imported_from_a_damaged_environment(bench):
    path = hashed_wheel(bench.folder, "openvino", "1.0")
    wheel = Wheel(filename=path.name, sha256=bench.store(path.read_bytes()).sha256)
    bench.environment = Environment(openvino=Build(version="1.0", channel=Channel.WHEEL, wheels=(wheel,)))
    bench.output("pass")
    (packages(bench) / "openvino/number").write_text("41")
    script = f"import openvino\nassert openvino.NUMBER == '42'\nprint({FORKED})"
    assert [bench.output(script, siblings=3) for _ in range(3)][-1] == "True"


def test_a_repro_that_needs_more_than_its_share_gets_the_whole_host(bench):
    assert bench.run(f"held = b'x' * {300 * MB}").ending is Ending.EXITED
    assert bench.run(f"held = b'x' * {700 * MB}").ending is Ending.MEMORY
    assert bench.run(f"held = b'x' * {300 * MB}", memory=200 * MB).ending is Ending.MEMORY


def waiting_repro(bench):
    """The repro's process, once it has made the file `waiting`."""
    flag = wait_until(lambda: next(bench.settings.cache.glob("scratch/*/*/cell/work/waiting"), None))
    flag.unlink()
    request = str(flag.parent.with_name("request.json"))
    return next(one for one in psutil.process_iter(["cmdline"]) if request in (one.info["cmdline"] or ()))


WAIT = """
import os, time
open('waiting', 'w').close()
while not os.path.exists('go'): time.sleep(0.02)
"""


def let_go(bench):
    work = waiting_repro(bench).cmdline()[2].removesuffix("request.json") + "work"
    open(f"{work}/go", "w").close()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_repro_that_was_told_to_end_runs_again(bench, how):
    started = bench.start(WAIT)
    waiting_repro(bench).send_signal(how)
    let_go(bench)
    assert bench.result(started).exit_code == 0


def test_a_repro_that_ends_itself_with_sigterm_still_crashes(bench):
    seen = bench.run("import os; os.kill(os.getpid(), 15)")
    assert (seen.fault, seen.signal) == (None, "SIGTERM")


def test_a_failure_while_the_kernel_kills_for_memory_is_no_bug(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "VMSTAT", counters := tmp_path / "vmstat")
    counters.write_text("oom_kill 0\n")
    started = bench.start(WAIT + "raise RuntimeError('a child process died')")
    for kills in (1, 2):
        wait_until(lambda: list(bench.settings.cache.glob("scratch/*/*/cell/work/waiting")))
        counters.write_text(f"oom_kill {kills}\n")
        let_go(bench)
    assert "ran out of memory" in bench.result(started).fault


def test_a_ulimit_that_farm_was_started_under_is_no_bug(bench):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**40, before[1]))
    try:
        seen = bench.run("open('large', 'w').truncate(2**40 + 1)")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert "ulimit -f" in seen.fault
