"""`requirements`, and the files and keys of a `pytest` job."""

import pytest

from farm.records.errors import InputError

PROJECT = """
[project]
name = "My_App"
dependencies = ["numpy<2", "openvino>=2024"]
[project.optional-dependencies]
test = ["my-app[onnx]", "pytest-timeout"]
onnx = ["onnx"]
docs = ["sphinx"]
[dependency-groups]
tests = [{include-group = "mocks"}]
mocks = ["mock", {include-group = "tests"}]
"""


@pytest.fixture
def read(load, folder):
    def read(text, name="requirements.txt", job="script: repro.py"):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(f"{job}\nrequirements: {name}").requirements

    return read


def test_a_requirements_file_is_read_as_pip_reads_it(read, folder):
    (folder / "more").mkdir()
    (folder / "more/base.txt").write_text("-r ../requirements.txt\nonnx")
    text = (
        "\ufeff# tools\r\n\r\n-r more/base.txt\r\nOptimum_Intel[nncf] >= 1.2  # why\r\n"
        "numpy==1.26.4 \\\r\n  --hash=sha256:00\r\ntomli; python_version < '3.11'\r\n"
    )
    assert read(text) == (
        "numpy==1.26.4",
        "onnx",
        "optimum-intel[nncf]>=1.2",
        'tomli; python_version < "3.11"',
    )


def test_requirements_above_the_job_go_with_prepare(load, folder):
    (folder.parent / "requirements.txt").write_text("onnx")
    (folder / "make.py").write_text("")
    job = load("script: repro.py\nprepare: make.py\nrequirements: ../requirements.txt")
    assert (job.prepare.script, job.variants[0].repro.script) == ("job/make.py", "job/repro.py")


def test_the_columns_choose_openvino_and_its_companions(read):
    assert read("OpenVINO==2024.6\nopenvino_genai==2024.6.0.0") == ("openvino-genai",)


def test_a_pyproject_gives_its_packages_for_tests_only_to_a_suite(read):
    assert read(PROJECT, "pyproject.toml") == ("numpy<2",)
    assert read(PROJECT, "pyproject.toml", "pytest: repro.py") == (
        "mock",
        "numpy<2",
        "onnx",
        "pytest-timeout",
    )


def test_an_index_is_accepted_once_the_job_names_it(read):
    text = "--extra-index-url https://x.test/simple/\ntorch"
    assert read(text, job="script: repro.py\nindexes: https://x.test/simple") == ("torch",)
    with pytest.raises(InputError, match=r"requirements\.txt:1: .*under `indexes`"):
        read(text)


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("r.txt", "onnx\n-e .", "r.txt:2: .*option -e"),
        ("r.txt", "kit @ https://x.test/kit.whl", "no URL or path"),
        ("r.txt", "./kit", "no URL or path"),
        ("r.txt", "numpy=1.26", "is not a package"),
        ("r.txt", "-r gone.txt", "no file matches"),
        ("r.txt", "onnx".encode("utf-16"), "not UTF-8"),
        ("p.toml", "[project", "not valid TOML"),
        ("p.toml", "[tool.poetry]", "lists no"),
        ("p.toml", "[project]\ndynamic = ['dependencies']", "lists no"),
        ("p.toml", "[project]\ndependencies = 'onnx'", "must be lists"),
        ("p.toml", "[project]\ndependencies = [1]", "must be lists"),
    ],
)
def test_what_farm_cannot_install_is_refused_with_its_place(read, name, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(text, name)


def test_a_suite_brings_what_it_imports_and_what_pytest_reads_above_it(load, folder):
    files = {
        "tests/unit/test_a.py": "import app",
        "tests/conftest.py": "MODEL = 'net.xml'",
        "tests/test_other.py": "",
        "pytest.ini": "[pytest]",
        "app.py": "",
    }
    (folder / "tests/unit").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    assert set(load("pytest: tests/unit/").variants[0].files) == {*files, "net.xml", "net.bin"} - {
        "tests/test_other.py"
    }


@pytest.mark.parametrize(
    ("job", "complaint"),
    [
        ("pytest: repro.py::test_a", "args: -k test_a"),
        ("pytest: net.xml", "no Python file"),
        ("pytest: repro.py\ncheck: speed", "cannot tell the tests"),
        ("pytest: repro.py\nmetric: {regex: 'a (.)', max: 1}", "cannot tell the tests"),
    ],
)
def test_a_key_that_a_suite_cannot_honour_is_refused(load, job, complaint):
    with pytest.raises(InputError, match=complaint):
        load(job)
