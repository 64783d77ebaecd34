import pytest

from farm.store import runs
from tests.support.pages import words

JOB = "name: hello\nopenvino: none\nscript: code/repro.py\n"


def send(client, files, **fields):
    return client.post("/submit", data=fields, files=[("files", pair) for pair in files.items()] or None)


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


@pytest.mark.parametrize("typed", ["{}/openvino-2027.0.0-1-py3-none-any.whl", "2024.3, {}/openvino-2027.whl"])
def test_the_versions_field_reaches_no_file_of_the_server(client, tmp_path, typed):
    (tmp_path / "openvino-2027.0.0-1-py3-none-any.whl").touch()
    page = words(send(client, {"hello.py": "pass"}, openvino=typed.format(tmp_path)), 422)
    assert "takes no path" in page
    assert "Did you mean" not in page


def test_typed_jobs_with_no_name_share_one_only_if_they_are_the_same(client):
    first, other, again = (
        words(send(client, {}, text=f"openvino: none\ncommand: echo {word}")).split()[0] for word in "aba"
    )
    assert first == again != other


def test_uploads_of_one_file_name_share_a_job_only_if_they_are_the_same_repro(client):
    def name(script, **fields):
        return words(send(client, {"repro.py": script}, openvino="none", **fields)).split()[0]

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
