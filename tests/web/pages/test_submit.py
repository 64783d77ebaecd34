import re

import pytest

from farm.store import runs
from farm_web.pages import job_form
from tests.support.forms import fields_of, send, zipped
from tests.support.pages import words

JOB = "name: hello\nopenvino: none\nscript: code/repro.py\n"


@pytest.mark.parametrize(
    ("files", "fields"),
    [
        ({"case/job.yaml": JOB, "case/code/repro.py": "pass"}, {}),
        ({"case/notes.txt": "", "case/code/repro.py": "pass"}, {"text": JOB}),
        ({"hello.py": "pass"}, {"openvino": "none"}),
    ],
)
def test_a_job_may_be_a_folder_typed_text_or_a_bare_script(farm, client, files, fields):
    assert words(send(client, files, **fields)).startswith("hello Matrix run 1")
    with farm.store.read() as connection:
        [file] = runs.load_job(connection, 1).files.values()
    assert farm.store.files.text(file) == "pass"


def test_a_model_may_be_larger_than_any_other_request(client):
    files = {"job.yaml": "command: cat big\nopenvino: none\nfiles: [big]", "big": bytes(17 << 20)}
    assert "run 1" in words(send(client, files))


def test_a_mistake_is_shown_on_its_line_and_the_text_is_kept(client):
    response = send(client, {}, text="command: 'true'\r\nopenvino: none\r\ndevise: cpu\r\n")
    assert 'job.yaml:3: unknown key "devise". Did you mean "device"?' in words(response, 422)
    assert "<mark>  3  devise: cpu</mark>" in response.text
    assert "devise: cpu\n</textarea>" in response.text


@pytest.mark.parametrize(
    ("files", "text", "told"),
    [
        ({}, "", "there is no job here"),
        ({"a.py": "", "b.py": ""}, "", "could be the job"),
        ({"../a.py": ""}, "", "not a plain name"),
        ({"/tmp/a.py": ""}, "", "not a plain name"),
        ({"a" * 300: ""}, "", "not a plain name"),
        ({"a": "", "a/b/c": ""}, "", "taken twice"),
        ({"job.yaml": JOB}, JOB, "both a typed job"),
        ({}, "script: /etc/hostname", "job.yaml:1"),
        ({}, "script: ../../etc/hostname", "job.yaml:1"),
    ],
)
def test_what_is_unclear_or_outside_the_upload_is_refused(client, files, text, told):
    page = words(send(client, files, text=text), 422)
    assert told in page
    assert "farm-submit-" not in page
    assert client.get("/runs/1").status_code == 404


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("{}/openvino-2027.0.0-1-py3-none-any.whl", "is absolute"),
        ("2024.3, {}/openvino-2027.whl", "is absolute"),
        ("openvino-2027.0.0-1-py3-none-any.whl", "no file matches"),
        (".", "wheel"),
    ],
)
def test_the_versions_field_reaches_no_file_of_the_server(client, tmp_path, monkeypatch, typed, told):
    (tmp_path / "openvino-2027.0.0-1-py3-none-any.whl").touch()
    monkeypatch.chdir(tmp_path)
    page = words(send(client, {"hello.py": "pass"}, openvino=typed.format(tmp_path)), 422)
    assert told in page.partition("OpenVINO versions: ")[2].partition(" Files ")[0]
    assert "Did you mean" not in page


@pytest.mark.parametrize(
    ("field", "value", "label"),
    [("openvino", "nonsense", "OpenVINO versions"), ("device", "cpuu", "Devices"), ("name", "a\tb", "Name")],
)
def test_a_mistake_in_a_field_names_that_field(client, field, value, label):
    response = send(client, {"hello.py": "pass"}, **{"openvino": "none", field: value})
    assert f"A bug report {label}: " in words(response, 422)
    assert f"--{field}" not in response.text
    assert re.findall(r'name="(\w+)"[^>]*aria-invalid', response.text) == [field]


@pytest.mark.parametrize("packed", [False, True])
def test_a_job_file_with_a_mistake_comes_back_to_be_mended_and_keeps_its_name(farm, client, packed):
    wrong = "\ufeffscript: repro.py\r\nopenvino: none\r\ndevise: cpu\r\n"
    files = {"case/crash.yml": wrong, "case/repro.py": "pass"}
    files = {"sent.zip": zipped(files)} if packed else files
    form = fields_of(send(client, files))
    assert (form["text"], form["mends"]) == ("script: repro.py\nopenvino: none\ndevise: cpu\n", "crash.yml")
    form["text"] = form["text"].replace("devise", "device")
    assert words(send(client, files, **form)).startswith(f"{'sent' if packed else 'crash'} Matrix run 1")
    assert farm.store.query(runs.load_job, 1).text == form["text"]


def test_a_mistake_in_another_file_shows_no_line_of_the_job(client):
    job = "script: a.py\nopenvino: none\nrequirements: needs.txt"
    response = send(client, {"job.yaml": job, "a.py": "", "needs.txt": "numpy\n=== what"})
    assert "needs.txt:2" in words(response, 422)
    assert "<mark>" not in response.text


def test_the_form_takes_as_many_files_as_a_job_may_have_and_says_so_of_more(client, monkeypatch):
    files = {"case/job.yaml": "command: 'true'\nopenvino: none"}
    files |= {f"case/.git/{number}": "" for number in range(1100)}
    assert "run 1" in words(send(client, files))
    monkeypatch.setattr(job_form, "MOST_FILES", 10)
    assert "more than the limit of 10 files. Choose only those" in words(send(client, files), 422)


def test_typed_jobs_with_no_name_share_one_only_if_they_are_the_same(client):
    first, other, again = (
        words(send(client, {}, text=f"openvino: none\ncommand: echo {word}")).split()[0] for word in "aba"
    )
    assert first == again != other


def test_uploads_of_one_file_name_share_a_job_only_if_they_are_the_same_repro(farm, client):
    def name(script, **fields):
        send(client, {"repro.py": script}, openvino="none", **fields)
        return farm.store.query(runs.list_runs, 1, runs.RunFilter())[0].job

    assert name("a = 1") == name("a = 1  # why") == "repro" != name("b = 2")
    assert name("b = 2", name="mine") == "mine"
    assert "#3" not in (history := words(client.get("/history?job=repro")))
    assert "#2 matrix" in history and "#1 earlier revision" in history


def test_the_form_names_the_files_that_the_run_did_not_get(client):
    files = {"job.yaml": "command: 'true'\nopenvino: none\nfiles: [.]", "<b>/pyvenv.cfg": ""}
    response = send(client, files)
    assert 'has started without some of the files. Not sent: "<b>"' in words(response)
    assert '<a href="/runs/1">' in response.text
    assert "&lt;b&gt;" in response.text


def test_the_form_shows_the_coordinators_warnings(client):
    send(client, {"repro.py": "a = 1"}, openvino="none")
    page = words(send(client, {"repro.py": "b = 2"}, openvino="none"))
    assert 'Run 2 has started. Another repro is called "repro", so this job is "repro-' in page
