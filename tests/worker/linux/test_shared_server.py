"""The releases of a run share the imports that come before OpenVINO's."""

import os
from pathlib import Path

import psutil
import pytest

from farm.records.builds import Build, Channel, Environment, Wheel
from tests.support.environments import built
from tests.support.indexes import make_wheel, serve_index, use_only
from tests.support.services import wait_until
from tests.support.workers import FORKED, Bench

# Each stand-in draws a number when it is imported, so equal numbers mean one import.
NUMPY = "import os; number = os.urandom(8).hex(); ANSWER = 42"
WHO = "import numpy, openvino\nprint(numpy.number, openvino.number, openvino.VERSION)"


@pytest.fixture
def bench(settings, tmp_path, monkeypatch):
    with serve_index(tmp_path / "index") as index:
        use_only(monkeypatch, index.url)
        for version in ("1.0", "2.0"):
            make_wheel(index.folder, "numpy", version, NUMPY, hashed=True)
        with Bench(settings.replace(cache=tmp_path / "cache"), tmp_path / "bench") as bench:
            yield bench


def release(bench, version, numpy="==1.0", **files):
    source = f"import os; number = os.urandom(8).hex(); VERSION = {version!r}"
    path = make_wheel(bench.folder, "openvino", version, source, files=files)
    wheel = Wheel(filename=path.name, sha256=bench.store(path.read_bytes()).sha256)
    build = Build(version=version, channel=Channel.WHEEL, wheels=(wheel,))
    environment = Environment(openvino=build, packages={"numpy": numpy})
    bench.output("pass", environment=environment)
    return environment


def row(bench, environments, script=WHO, **fields):
    return [bench.output(script, environment=one, others=environments, **fields) for one in environments]


def columns(outputs):
    return list(zip(*map(str.split, outputs), strict=True))


@pytest.mark.parametrize("siblings", [0, 3])
def test_releases_share_numpy_and_each_gets_its_own_openvino(bench, siblings):
    releases = [release(bench, version) for version in ("1.0", "2.0", "3.0")]
    numpys, openvinos, versions = columns(row(bench, releases * 2, siblings=siblings))
    assert versions == ("1.0", "2.0", "3.0") * 2
    assert len(set(numpys)) == 1
    assert len(set(openvinos)) == (3 if siblings else 6)


@pytest.mark.parametrize("siblings", [0, 3])
def test_every_way_to_look_at_the_environment_finds_the_cells_own(bench, siblings):
    script = """
        import numpy, openvino, shutil, subprocess, sys
        assert shutil.which("python") == sys.executable
        from importlib.metadata import version
        ask = ["-c", "import openvino; print(openvino.VERSION)"]
        print(version("openvino"), open(openvino.__file__).read()[-4:-1])
        for python in (sys.executable, "python"):
            subprocess.run([python, *ask], check=True)
    """
    outputs = row(bench, [release(bench, "1.0"), release(bench, "2.0")], script, siblings=siblings)
    assert [set(one.split()) for one in outputs] == [{"1.0"}, {"2.0"}]


@pytest.mark.parametrize("siblings", [0, 3])
def test_a_guest_can_write_to_no_environment_and_sees_no_other_attempt(bench, siblings):
    releases = [release(bench, "1.0"), release(bench, "2.0")]
    waits = "import numpy, openvino, time; open('mark-other', 'w'); time.sleep(600)"
    bench.start(waits, environment=releases[0], others=releases, siblings=siblings)
    wait_until(
        lambda: any("mark-other" in names for *_, names in os.walk(bench.settings.cache)), "the other attempt"
    )
    script = f"""
        import numpy, openvino, os
        print({FORKED}, os.access(openvino.__file__, os.W_OK), flush=True)
        os.system("touch mark-own; find /tmp {bench.settings.cache} -name 'mark-*' -printf '%f ' 2>/dev/null")
    """
    for output in row(bench, releases, script, siblings=siblings):
        forked, writable, *marks = output.split()
        assert (forked, writable, set(marks)) == ("True", "False", {"mark-own"})


@pytest.mark.parametrize("difference", [{"numpy": "==2.0"}, {"hook.pth": "import os"}])
def test_releases_that_differ_in_more_than_openvino_share_nothing(bench, difference):
    releases = [release(bench, "1.0"), release(bench, "2.0", **difference)]
    assert row(bench, releases, f"import numpy, openvino; print({FORKED})") == ["False"] * 2


def test_repeats_and_other_runs_share_nothing(bench):
    releases = [release(bench, "1.0"), release(bench, "2.0")]
    outputs = [*row(bench, releases[:1], ordinal=1), *row(bench, releases), *row(bench, releases, run=2)]
    assert len(set(columns(outputs)[0])) == 3


def test_a_package_that_imports_openvino_itself_is_not_shared(bench, tmp_path):
    make_wheel(tmp_path / "index", "numpy", "3.0", f"{NUMPY}; import openvino")
    releases = [release(bench, version, "==3.0") for version in ("1.0", "2.0")]
    assert columns(row(bench, releases))[2] == ("1.0", "2.0")


def servers(bench):
    found = psutil.process_iter(["cmdline"])
    lines = ((one, " ".join(one.info["cmdline"] or ())) for one in found)
    return [one for one, line in lines if "farm_forkserver" in line and str(bench.settings.cache) in line]


def test_after_a_shared_server_has_died_the_next_releases_get_another(bench):
    releases = [release(bench, version) for version in ("1.0", "2.0", "3.0")]
    ask = f"import numpy, openvino; print({FORKED})"
    assert bench.output(ask, environment=releases[0], others=releases) == "True"
    for server in servers(bench):
        server.kill()
    forked = [bench.output(ask, environment=one, others=releases, siblings=1) for one in releases[1:]]
    assert forked == ["False", "True"]


def test_a_repro_that_needs_all_the_memory_ends_the_shared_server_too(bench):
    row(bench, [release(bench, "1.0"), release(bench, "2.0")], siblings=1)
    assert servers(bench)
    bench.worker._open().launcher.release_memory()
    wait_until(lambda: not servers(bench), "the servers' end", 10)


def test_damage_in_the_environment_that_made_the_imports_fails_no_other(bench):
    first, second = releases = [release(bench, "1.0"), release(bench, "2.0")]
    packages = built(bench.worker.environments, first).site_packages
    module = Path(packages, "numpy/__init__.py")
    module.unlink()  # Only this environment's link to the file.
    module.write_text("number, ANSWER = '0', 41")
    for compiled in packages.glob("numpy/__pycache__/*"):
        compiled.unlink()
    ask = "import numpy, openvino\nprint(numpy.ANSWER)\n"
    assert row(bench, releases, ask) == ["41", "41"]
    assert bench.output(ask + "assert numpy.ANSWER == 42", environment=second, others=[first]) == "42"
