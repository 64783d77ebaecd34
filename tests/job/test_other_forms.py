"""Notebooks, zips, a bare script's packages, `--with` and `fetch`."""

import json
import stat
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from farm.client.fetching import Fetcher, remove_fetched
from farm.job.files.imports import pip_installs
from farm.job.read.job_file import load_job
from farm.records.errors import InputError
from tests.support.servers import serving


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "# Hi"}, *code]})


def zipped(path, members):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_bare_script_gets_the_known_packages_that_it_and_its_modules_import_and_no_guess(folder):
    (folder / "repro.py").write_text("import os, cv2, numpy, evil_name, helper, yaml\nfrom PIL import Image")
    (folder / "helper.py").write_text("import torch")
    (folder / "yaml.py").write_text("")
    assert load_job(folder / "repro.py").job.packages.keys() == {"opencv-python-headless", "pillow", "torch"}


def test_with_adds_to_the_jobs_packages_and_wins(folder):
    (folder / "job.yaml").write_text("script: repro.py\npackages: {onnx: 1.15.0, scipy: any}")
    job = load_job(folder / "job.yaml", packages=["onnx==1.16.0", "numpy>=1,<2"]).job
    assert job.packages == {"onnx": ("==1.16.0",), "scipy": ("any",), "numpy": ("<2,>=1",)}
    with pytest.raises(InputError, match="--with: "):
        load_job(folder / "job.yaml", packages=["--index-url=x"])


def test_a_pip_line_gives_names_and_versions_but_no_option_path_or_openvino():
    line = "pip install -q 'onnx>=1.15' torch==2.1.0+cpu openvino==2024.1 -r a.txt"
    line += " --index-url x git+https://a/b ."
    assert pip_installs(line) == {"onnx": ">=1.15", "torch": "==2.1.0"}


def test_a_notebook_runs_as_a_script_with_its_magics_packages_and_files(folder):
    cells = (
        "%pip install -q openvino einops==0.8.0\n%env WORD=seven",
        "%%writefile made.txt\nwritten",
        "%%time\nimport os\nif True:\n    !echo shell > said.txt\n%time name = 'net.xml'\nrest = (9\n   % 4)",
        "display(os.environ['WORD'], open('made.txt').read().strip(), open('said.txt').read().strip(), rest)",
    )
    (folder / "bug.ipynb").write_text(notebook(*cells))
    loaded = load_job(folder / "bug.ipynb")
    assert (loaded.job.name, loaded.job.packages) == ("bug", {"einops": ("==0.8.0",)})
    assert loaded.job.files.keys() == {"bug.ipynb.py", "net.xml", "net.bin"}
    script = loaded.paths[loaded.job.files["bug.ipynb.py"].sha256]
    assert subprocess.check_output([sys.executable, script], cwd=folder) == b"seven written shell 1\n"


@pytest.mark.parametrize(("text", "told"), [("{", "not a Jupyter notebook"), (notebook(), "no code cell")])
def test_a_notebook_that_cannot_run_is_refused(folder, text, told):
    (folder / "bug.ipynb").write_text(text)
    with pytest.raises(InputError, match=told):
        load_job(folder / "bug.ipynb")


def test_a_zip_gives_its_job_or_else_its_script(tmp_path):
    members = {"bug/run.py": "open('data/a.txt')", "bug\\data\\a.txt": "", "__MACOSX/bug/._run.py": ""}
    job = load_job(zipped(tmp_path / "issue.zip", members)).job
    assert (job.name, list(job.files)) == ("issue", ["data/a.txt", "run.py"])
    members["bug/job.yaml"] = "name: mine\ncommand: 'true'"
    assert load_job(zipped(tmp_path / "issue.zip", members)).job.name == "mine"


def a_link():
    member = ZipInfo("link")
    member.external_attr = stat.S_IFLNK << 16
    return member


@pytest.mark.parametrize(
    ("members", "told"),
    [
        ({"../repro.py": ""}, "leads out"),
        ({"..\\repro.py": ""}, "leads out"),
        ({"/tmp/repro.py": ""}, "leads out"),
        ({a_link(): "/etc/passwd"}, "is a link"),
        ({"a": "", "a/b": ""}, "taken twice"),
        ({"job.yaml": "script: ../../repro.py"}, "outside the job's folder"),
        ({"a.py": "", "b.py": ""}, "could be the job"),
        ({"notes.txt": ""}, "no job here"),
        ({f"{number}": "" for number in range(10_001)}, "10,000 files"),
    ],
)
def test_a_zip_is_a_strangers_file(tmp_path, members, told):
    with pytest.raises(InputError, match=told):
        load_job(zipped(tmp_path / "bad.zip", members))


def test_a_zip_that_would_fill_the_disk_is_refused_unread(tmp_path):
    with ZipFile(tmp_path / "bomb.zip", "w") as archive:
        archive.writestr("repro.py", "")
        archive.getinfo("repro.py").file_size = 1 << 30
    with pytest.raises(InputError, match="unpacks to more than 512 MiB"):
        load_job(tmp_path / "bomb.zip")


def test_fetch_downloads_once_and_the_files_become_the_jobs(folder, tmp_path):
    pages = {f"/{name}": (folder / name).read_bytes() for name in ("net.xml", "net.bin")}
    shown = []
    fetch = Fetcher(tmp_path / "cache", lambda *progress: shown.append(progress))
    with serving(pages) as (url, asked):
        (folder / "job.yaml").write_text(
            f"model: m/a.xml\nfetch: {{m/a.xml: {url}/net.xml, m/a.bin: {url}/net.bin}}"
        )
        for _ in range(2):
            loaded = load_job(folder / "job.yaml", fetch=fetch)
    assert asked == ["/net.xml", "/net.bin"]
    assert loaded.job.variants[0].files == ("m/a.bin", "m/a.xml")
    assert loaded.paths[loaded.job.files["m/a.bin"].sha256].read_bytes() == pages["/net.bin"]
    assert shown[-1] == ("a.bin", len(pages["/net.bin"]), len(pages["/net.bin"]))
    assert remove_fetched(tmp_path / "cache") == sum(map(len, pages.values()))


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ("a.onnx: URL/absent", "job.yaml:2: .* answered 404"),
        ("a.onnx: URL/page", "is a web page"),
        ("a.onnx: URL/pointer", "Git LFS pointer"),
        ("../a.onnx: URL/page", "not a plain name"),
        ("a.onnx: file:///etc/passwd", "takes an http"),
    ],
)
def test_a_fetch_that_gives_no_model_is_refused(folder, tmp_path, entry, told):
    with serving({"/page": b"<html>", "/pointer": b"version https://git-lfs.example"}) as (url, _):
        (folder / "job.yaml").write_text(f"model: a.onnx\nfetch: {{{entry.replace('URL', url)}}}")
        with pytest.raises(InputError, match=told):
            load_job(folder / "job.yaml", fetch=Fetcher(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("cut", "fetched", "told"),
    [
        ("a.xml", ["a.xml", "a.bin"], "truncated or damaged IR"),
        ("a.bin", ["a.xml", "a.bin"], '"a.bin", which is truncated'),
        (None, ["a.xml"], '"a.bin", which is missing'),
    ],
)
def test_a_fetched_model_must_be_whole(folder, tmp_path, cut, fetched, told):
    pages = {f"/{name}": (folder / name.replace("a", "net")).read_bytes() for name in fetched}
    if cut:
        pages[f"/{cut}"] = pages[f"/{cut}"][: len(pages[f"/{cut}"]) // 2]
    with serving(pages) as (url, _):
        entries = ", ".join(f"{name}: {url}/{name}" for name in fetched)
        (folder / "job.yaml").write_text(f"model: a.xml\nshape: 1,3\nfetch: {{{entries}}}")
        with pytest.raises(InputError, match=told):
            load_job(folder / "job.yaml", fetch=Fetcher(tmp_path / "cache"))


def test_fetch_is_refused_where_it_is_not_allowed(load):
    with pytest.raises(InputError, match="does not allow `fetch`"):
        load("model: a.onnx\nfetch: {a.onnx: http://127.0.0.1:1/a}", confined=True)
