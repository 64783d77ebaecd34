import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from farm.job.read.job_file import load_job
from farm.records.errors import InputError
from farm.records.files import disk_name, stored_name
from farm.records.job import Job
from tests.job.test_bundle import POINTER, onnx, write
from tests.support.command import FARM, farm_json

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
LATIN_1 = os.fsdecode(b"caf\xe9.txt")


@pytest.fixture
def loaded(folder):
    def loaded(text, files=None, links=None, **options):
        write(folder, {"job.yaml": text} | (files or {}))
        for name, target in (links or {}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(target)
        return load_job(folder, **options)

    return loaded


@pytest.mark.parametrize("files", ["data", "data/*", "data/**", "data/**/*.raw", "data/*/x.raw"])
def test_a_linked_subfolder_is_sent(loaded, files):
    found = loaded(f"command: ls\nfiles: '{files}'", {"store/x.raw": ""}, {"data/set": "../store"})
    assert (list(found.job.files), found.outside, found.warnings) == (["data/set/x.raw"], {}, [])


@pytest.mark.parametrize("files", ["data", "data/**/*"])
def test_a_linked_subfolder_outside_needs_consent_and_is_refused_in_an_upload(loaded, folder, files):
    (folder.parent / "away/empty").mkdir(parents=True)
    found = loaded(f"command: ls\nfiles: '{files}'", {"../away/key": ""}, {"data/set": "../../away"})
    assert list(found.outside) == [folder.parent / "away/empty", folder.parent / "away/key"]
    with pytest.raises(InputError, match="outside the job's folder"):
        load_job(folder, confined=True)


@pytest.mark.parametrize("files", ["data", "data/**/*.raw"])
@pytest.mark.parametrize(
    ("links", "says"),
    [
        ({"data/again": ".", "data/too": "."}, '"data/again" is a link to a folder that holds it'),
        ({"data/up": "../.."}, '"data/up" is a link to a folder that holds it'),
        ({"data/there": "../other", "other/back": "../data"}, '"data/there/back" is a link to a folder'),
        ({"data/gone": "nowhere"}, '"data/gone" is a link to a file that is not there'),
        ({"data/self": "self"}, '"data/self" is a link to a file that is not there'),
    ],
)
def test_a_link_that_cannot_be_followed_is_left_out_by_name(loaded, files, links, says):
    found = loaded(f"command: ls\nfiles: '{files}'", {"data/x.raw": ""}, links)
    assert list(found.job.files) == ["data/x.raw"]
    assert says in found.warnings[0]


def test_links_cannot_make_a_search_endless(loaded, monkeypatch):
    monkeypatch.setattr("farm.job.files.bundle._MOST_SEARCHED", 50)
    links = {f"d{n}/{name}": f"../d{n + 1}" for n in range(20) for name in "ab"}
    with pytest.raises(InputError, match="more than 50 folders"):
        loaded("command: ls\nfiles: d0/**/x", links=links)


@pytest.mark.parametrize(
    ("text", "source", "folders"),
    [
        ("script: repro.py\nfiles: .", "", ("kept", "out/deep")),
        ("script: repro.py\nfiles: 'o*'", "", ("out/deep",)),
        ("script: repro.py", "os.listdir('kept')", ("kept",)),
        ("script: repro.py", "open(f'full/{n}.txt', 'w')", ("full",)),
        ("script: repro.py", "open('absent/a', 'w'); open('../a', 'w')\nimport full", ()),
        ("command: date > out/deep/log", "", ("out/deep",)),
    ],
)
def test_a_folder_is_made_even_if_no_file_in_it_is_sent(loaded, folder, text, source, folders):
    (folder / "out/deep").mkdir(parents=True)
    job = loaded(text, {"repro.py": source, "kept/.gitkeep": "", "full/old.txt": ""}).job
    assert job.variants[0].empty_folders == folders
    assert ("full/old.txt" in job.files) == text.endswith("files: .")


@pytest.mark.parametrize("files", [".", "*", "**", "**/*.py"])
@pytest.mark.parametrize("mark", ["pyvenv.cfg", "conda-meta/history", "bin/activate_this.py"])
def test_a_python_environment_is_left_out_whatever_its_name(loaded, files, mark):
    found = loaded(f"command: ls\nfiles: '{files}'", {f"py/{mark}": "", "py/lib/a.py": "", "env/b.py": ""})
    assert {name for name in found.job.files if "/" in name} == {"env/b.py"}
    assert ['"py" belongs to a Python environment' in warning for warning in found.warnings] == [True]


def test_an_environment_may_be_the_jobs_own_folder_or_be_named(loaded):
    files = {"pyvenv.cfg": "", "lib/a.py": "", "bin/python": "", "data/lib/b": ""}
    sent = loaded("command: ls\nfiles: .", files).job.files
    assert set(sent) == {"data/lib/b", "net.xml", "net.bin", "repro.py"}
    assert "lib/a.py" in loaded("command: ls\nfiles: [., lib]").job.files


def test_what_macos_and_windows_add_to_a_folder_is_left_out(loaded):
    clutter = ["Icon\r", "Thumbs.db", "desktop.ini", ".DS_Store", "__MACOSX/._a"]
    found = loaded("command: ls data", {f"data/{name}": "" for name in ["a", *clutter]})
    assert (list(found.job.files), found.job.variants[0].empty_folders) == (["data/a"], ())


@given(st.binary(min_size=1, max_size=20).filter(lambda name: not {0, 47} & set(name)))
def test_any_file_name_survives_json(on_disk):
    name = stored_name(b"a" + on_disk)
    variant = {"repro": {"kind": "command", "command": "ls"}, "empty_folders": [name]}
    job = Job.model_validate_json(Job(name="a", variants=[variant]).model_dump_json())
    assert disk_name(job.variants[0].empty_folders[0]) == b"a" + on_disk


@pytest.mark.parametrize("name", ["..", "/a", "\U0010ff2e\U0010ff2e", "a\U0010ff2fb", "\U0010ffc3\U0010ffa9"])
def test_a_name_that_comes_as_json_cannot_hide_another(name):
    with pytest.raises(ValidationError):
        Job(name="a", variants=[{"repro": {"kind": "command", "command": "ls"}, "empty_folders": [name]}])


def test_a_file_that_cannot_be_sent_is_named(loaded, folder):
    with pytest.raises(InputError, match=r'job\.yaml:2: cannot send "d/d/.*32 folders deep'):
        loaded("command: ls\nfiles: d", {"d/" * 40 + "x": ""})
    write(folder, {f"{LATIN_1}.py": "", f"{LATIN_1}.yaml": "command: ls"})
    with pytest.raises(InputError, match=r"caf.*Rename"):
        load_job(folder / f"{LATIN_1}.py")
    assert load_job(folder / f"{LATIN_1}.yaml").job.name == "caf?.txt"


@pytest.mark.parametrize(
    ("text", "source", "files"),
    [
        ("script: repro.py", "torch.onnx.export(net, x, 'm.onnx')", {"m.onnx": ""}),
        ("script: repro.py\nfiles: m.onnx", "onnx.save(net, name)", {"m.onnx": onnx()[:99]}),
        ("script: repro.py", "path = 'm.onnx'; open(path, 'wb')", {"m.onnx": onnx("m.data")}),
        ("script: repro.py", "ov.save_model(net, 'm.xml', 'm.bin')", {"m.xml": "<net><la", "m.bin": ""}),
        ("command: python repro.py && run -i m.onnx", "onnx.save(net, name)", {"m.onnx": ""}),
        ("command: curl -o m.onnx URL && python repro.py", "", {"m.onnx": "<html>"}),
        ("model: m.onnx\ninputs: m.npz\nprepare: repro.py", "", {"m.onnx": "", "m.npz": "PK"}),
    ],
)
def test_a_damaged_model_that_the_repro_may_write_is_left_out_by_name(loaded, text, source, files):
    found = loaded(text, files | {"repro.py": source})
    assert list(found.job.files) == ["repro.py"]
    assert found.warnings[0].startswith('Not sent: "m.')


@pytest.mark.parametrize(
    ("text", "source", "content", "says"),
    [
        ("script: repro.py", "core.read_model('m.onnx')", "", "is empty"),
        ("script: repro.py", "ov.save_model(ov.convert_model('m.onnx'), name)", POINTER, "Git LFS"),
        ("variants: {a: {script: repro.py}, b: {model: m.onnx}}", "save('m.onnx')", "", "is empty"),
    ],
)
def test_a_damaged_model_that_must_be_read_is_still_refused(loaded, text, source, content, says):
    with pytest.raises(InputError, match=says):
        loaded(text, {"repro.py": source, "m.onnx": content})


@pytest.mark.parametrize("name", ["R.PY", "r.py.txt", "r"])
def test_a_script_of_any_name_brings_its_imports(loaded, name):
    assert set(loaded(f"script: {name}", {name: "import repro"}).job.files) == {name, "repro.py"}


def test_a_cell_sees_the_folder_as_the_user_does(settings, loaded, folder):
    (folder / "data/empty").mkdir(parents=True)
    source = """
import os
assert sorted(os.listdir(b"data")) == [b"a\\nb", b"caf\\xe9.txt", b"empty", b"set"]
assert os.listdir("data/empty") == [] and open("data/set/x").read() == "linked"
assert not os.path.exists("m.onnx")
open("m.onnx", "wb").close()
"""
    files = {"repro.py": source, f"data/{LATIN_1}": "", "data/a\nb": "", "store/x": "linked", "m.onnx": ""}
    loaded("script: repro.py\nopenvino: none", files, {"data/set": "../store"})
    assert farm_json("submit", folder)["rows"][0]["cells"][0]["verdict"] == "pass"


def test_a_job_finds_its_files_in_any_locale(settings, folder):
    write(folder, {"job.yaml": "command: cat é\nfiles: ü\nopenvino: none", "é": "", "ü": ""})
    command = [*FARM, "submit", folder, "--dry-run"]
    done = subprocess.run(command, env=os.environ | ASCII_LOCALE, capture_output=True)
    assert rb"files: \xe9, \xfc" in done.stdout


def test_a_report_from_a_web_page_gives_a_draft_in_any_locale():
    report = "OpenVINO\xa02024.2\nRuntimeError:\xa0can’t find a layout for\xa0the café node\n"
    env = os.environ | ASCII_LOCALE
    command = [*FARM, "new", "--from-report", "-"]
    draft = subprocess.run(command, input=report.encode(), env=env, capture_output=True).stdout.decode()
    assert "openvino: 2024.2..latest\n" in draft
    assert "bug: find a layout for the café node\n" in draft
