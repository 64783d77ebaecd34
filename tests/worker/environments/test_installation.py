import io
import os
import shutil
import subprocess
import tarfile

import pytest

from farm.packages.cache_layout import OWN_PYTHON
from farm.records.builds import Build, Channel, Environment
from farm.records.errors import LabError
from farm_worker.environments import Environments, Unavailable
from farm_worker.environments.pythons import find_pythons
from tests.support.environments import built, output_of, stand_in
from tests.support.indexes import listed, make_nightly, make_wheel, release, serve_index
from tests.support.workers import Bench

PROBE = Environment(packages={"probe": ""})


def brought(path):
    return listed(path).model_copy(update={"url": None})


def test_a_real_release_from_before_numpy_2_gets_numpy_1(settings):
    installed = built(Environments(settings), Environment(openvino=release("2023.0.0", settings)))
    code = "import numpy, openvino.runtime as ov; print(ov.get_version()[:8], numpy.__version__[0])"
    assert output_of(installed, code) == "2023.0.0 1"


def test_a_repackaged_release_runs_under_its_nightly_version(settings, tmp_path):
    path = make_nightly(tmp_path, "2024.2.0", "2024.3.0.dev20240620", settings)
    wheel = listed(path).model_copy(update={"url": None})
    build = Build(version="2024.3.0.dev20240620", channel=Channel.NIGHTLY, wheels=(wheel,))
    installed = built(
        Environments(settings), Environment(openvino=build), lambda _, to: shutil.copy(path, to)
    )
    assert installed.packages["openvino"] == "2024.3.0.dev20240620"
    assert output_of(installed, "import openvino; print(openvino.get_version())").startswith("2024.2.0")


def test_a_job_that_names_numpy_lifts_the_cap(environments, index):
    for version in ("1.26.4", "2.1.0"):
        make_wheel(index.folder, "numpy", version)
    old = stand_in(index, "2024.1.0", requires=["numpy"])
    assert built(environments, old).packages["numpy"] == "1.26.4"
    assert (
        built(environments, old.model_copy(update={"packages": {"numpy": ""}})).packages["numpy"] == "2.1.0"
    )


def test_environments_share_files_and_bytecode(environments, index):
    make_wheel(index.folder, "probe", "1.0", "def where(): return where.__code__.co_filename")
    one, two = (built(environments, Environment(packages={"probe": s})) for s in ("", "==1.0"))
    for pattern in ("lib/*/site-packages/probe/__init__.py", "lib/*/site-packages/probe/__pycache__/*.pyc"):
        assert next(one.root.glob(pattern)).samefile(next(two.root.glob(pattern)))
    assert output_of(two, "import probe; print(probe.where())").startswith(str(two.root))


def test_a_packages_script_runs(environments, index):
    points = {"probe-1.0.dist-info/entry_points.txt": "[console_scripts]\nprobe = probe:main\n"}
    make_wheel(index.folder, "probe", "1.0", "def main(): print('ran')", files=points | {"bad.py": "def ("})
    assert subprocess.check_output([built(environments, PROBE).root / "bin/probe"]) == b"ran\n"


def test_installing_runs_no_pth_file(environments, index, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_COMPILE_BYTECODE", "1")
    mark = tmp_path / "ran"
    code = f"import os; open({str(mark)!r}, 'w').close()\n"
    make_wheel(index.folder, "probe", "1.0", code, files={"probe.pth": code, "sitecustomize.py": code})
    installed = built(environments, PROBE)
    built(environments, PROBE)
    environments.clean(False)
    assert not mark.exists()
    output_of(installed, "pass")
    assert mark.exists()


def make_sdist(folder, setup):
    folder.mkdir()
    with tarfile.open(folder / "farm_probe-1.0.tar.gz", "w:gz") as archive:
        for name, text in {"setup.py": setup, "probe.py": ""}.items():
            member = tarfile.TarInfo(f"farm_probe-1.0/{name}")
            member.size, member.mtime = len(text.encode()), 10**9
            archive.addfile(member, io.BytesIO(text.encode()))
    return folder / "farm_probe-1.0.tar.gz"


def test_a_package_without_a_wheel_is_built_where_its_code_can_touch_nothing(settings, tmp_path, monkeypatch):
    mark = tmp_path / "ran"
    setup = f"""
import contextlib, setuptools
with contextlib.suppress(OSError):
    open({str(mark)!r}, "w")
setuptools.setup(name="farm-probe", version="1.0", py_modules=["probe"])
"""
    sdist = make_sdist(tmp_path / "links", setup)
    monkeypatch.setenv("PIP_FIND_LINKS", str(sdist.parent))
    own = Environments(settings.model_copy(update={"cache": tmp_path / "cache"}))
    assert built(own, Environment(packages={"farm-probe": "==1.0"})).packages == {"farm-probe": "1.0"}
    assert not mark.exists()


def test_the_source_that_the_newest_version_needs_is_built_first(settings, tmp_path, monkeypatch):
    setup = 'import setuptools; setuptools.setup(name="farm-probe", version="1.0", py_modules=["probe"])'
    links = make_sdist(tmp_path / "links", setup).parent
    (links / "farm_probe_bad-1.0.tar.gz").write_text("no archive")
    make_wheel(links, "farm-probe-user", "1.0", requires=["farm-probe-bad"])
    make_wheel(links, "farm-probe-user", "2.0", requires=["farm-probe"])
    monkeypatch.setenv("PIP_FIND_LINKS", str(links))
    own = Environments(settings.model_copy(update={"cache": tmp_path / "cache"}))
    installed = built(own, Environment(packages={"farm-probe-user": ""}))
    assert installed.packages == {"farm-probe-user": "2.0", "farm-probe": "1.0"}
    with pytest.raises(Unavailable, match=r"farm_probe_bad-1\.0\.tar\.gz cannot be built"):
        built(own, Environment(packages={"farm-probe-user": "<2"}))


@pytest.mark.parametrize(("setting", "at_start"), [(True, True), (False, True), (True, False)])
def test_source_is_built_bare_only_with_the_sandbox_off_and_not_when_bubblewrap_is_refused(
    own_settings, index, tmp_path, monkeypatch, setting, at_start
):
    # A stand-in for pip, whose start is all that matters here.
    mark = tmp_path / "ran"
    make_wheel(index.folder, "pip", "1.0", files={"pip/__main__.py": f"open({str(mark)!r}, 'w')"})
    for tool in ("setuptools", "wheel"):
        make_wheel(index.folder, tool, "1.0")
    monkeypatch.setenv("PIP_FIND_LINKS", str(make_sdist(tmp_path / "links", "").parent))
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    settings = own_settings.model_copy(update={"sandbox": setting})
    with Bench(settings, tmp_path / "bench", sandboxed=at_start) as bench:
        seen = bench.run(environment=Environment(packages={"farm-probe": ""}))
    sandboxed = setting and at_start
    assert mark.exists() != sandboxed
    assert "building one failed" in seen.obstacle


def test_source_that_a_wheel_names_by_url_is_never_built(environments, index, tmp_path):
    sdist = make_sdist(tmp_path / "links", f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(Unavailable):
        built(environments, stand_in(index, requires=[f"farm-probe @ {sdist.as_uri()}"]))
    assert not (tmp_path / "ran").exists()


def test_a_jobs_wheels_come_from_the_coordinator_and_may_have_local_versions(environments, index, tmp_path):
    paths = [make_wheel(tmp_path, "probe", f"1.10.{patch}+gpu") for patch in (100, 200, 300)]
    paths.append(make_wheel(tmp_path, "openvino", "2026.1.0+mine"))
    by_hash = {listed(path).sha256: path for path in paths}
    environment = Environment(
        openvino=Build(
            version="mine", channel=Channel.WHEEL, wheels=(listed(paths[3], "file:///elsewhere/a.whl"),)
        ),
        packages={"probe": "==1.10.200+gpu"},
        indexes=("wheels",),
        wheels=tuple(map(brought, paths[:3])),
    )
    installed = built(environments, environment, lambda sha256, to: shutil.copy(by_hash[sha256], to))
    assert installed.packages == {"probe": "1.10.200+gpu", "openvino": "2026.1.0+mine"}
    with pytest.raises(Unavailable):
        built(environments, PROBE)


def test_a_jobs_wheel_may_not_depend_on_a_url(environments, index, tmp_path):
    path = make_wheel(
        tmp_path, "openvino", "2026.1", requires=[f"probe @ {index.url}probe-1-py3-none-any.whl"]
    )
    build = Build(version="2026.1", channel=Channel.WHEEL, wheels=(listed(path),))
    with pytest.raises(Unavailable, match="depends on a URL"):
        built(environments, Environment(openvino=build))
    assert index.requests == []


@pytest.mark.parametrize(
    ("packages", "expected"),
    [
        ({"tensors": ""}, "2.0+cpu"),
        ({"vision": ""}, "2.0+cpu"),
        ({"tensors": "<2"}, "1.0+xpu"),
        ({"needs-old": ""}, "1.0+xpu"),
        ({"tensors": ">=3"}, "3.0"),
        ({"tensors": "", "nvidia-blas": ""}, "3.0"),
    ],
)
def test_cuda_is_left_out_where_a_build_without_it_will_do(environments, index, tmp_path, packages, expected):
    make_wheel(index.folder, "nvidia-blas", "12")
    make_wheel(index.folder, "vision", "1", requires=["tensors"])
    make_wheel(index.folder, "needs-old", "1", requires=["tensors<2"])
    for version in ("1.5", "3.0"):
        make_wheel(index.folder, "tensors", version, requires=["nvidia-blas"])
    with serve_index(tmp_path / "extra") as extra:
        for version in ("1.0+xpu", "2.0+cpu"):
            make_wheel(extra.folder, "tensors", version)
        installed = built(environments, Environment(packages=packages, indexes=(extra.url,)))
    assert installed.packages["tensors"] == expected
    assert ("nvidia-blas" in installed.packages) == (expected == "3.0")


def test_every_python_that_is_found_gives_an_environment(environments, own_settings, index):
    make_wheel(index.folder, "probe", "1.0")
    pythons = find_pythons(own_settings)
    assert OWN_PYTHON in pythons
    for python in {pythons[0], pythons[-1]}:
        installed = built(environments, PROBE.model_copy(update={"python": python}))
        code = "import os, probe, re, sys;"
        code += "print(sys.version, os.path.exists(probe.__cached__), re, sep='|')"
        version, compiled, library = output_of(installed, code).split("|")
        assert version.startswith(installed.python_version) and installed.python_version.startswith(python)
        assert compiled == "True"
        assert any(f"'{folder}/" in library for folder in installed.reads)


def test_what_is_cached_works_while_the_index_is_down(environments, index, channel):
    make_wheel(index.folder, "probe", "1.0")
    first = stand_in(index, channel=channel, requires=["probe"])
    built(environments, first)
    index.status = 503
    assert (
        built(environments, first.model_copy(update={"packages": {"probe": "<2"}})).packages["probe"] == "1.0"
    )


def test_credentials_open_the_index_and_reach_no_message(environments, index, monkeypatch, channel):
    make_wheel(index.folder, "probe", "1.0")
    index.login = "me:s3cret"
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("://", "://me:s3cret@"))
    assert "probe" in built(environments, stand_in(index, channel=channel, requires=["probe"])).packages
    index.login = "me:changed"
    for environment in (stand_in(index, "2026.2", channel), Environment(packages={"other": ""})):
        with pytest.raises(LabError) as caught:
            built(environments, environment)
        assert "s3cret" not in str(caught.value)
