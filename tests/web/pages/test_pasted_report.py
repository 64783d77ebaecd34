import os

import pytest

from farm.records.hosts import Device, Host
from farm.store import runs
from farm_web.pages import pasted_report
from tests.support.forms import fields_of, send, zipped
from tests.support.pages import words

REPORT = """\
OpenVINO version: 2024.3.0

Device used for inference: GPU

```python
import openvino as ov

core = ov.Core()
core.compile_model(core.read_model("C:/models/net.onnx"), "GPU")
```

RuntimeError: [GPU] Unsupported onednn dnnl::memory::desc find_format
"""
DEVICES = [
    Device(id="cpu", name="cpu", kind="cpu"),
    Device(id="v", name="virtual-arc-a770", kind="dgpu", mode="virtual"),
    Device(id="e", name="emulated-iris-xe", kind="igpu", mode="emulated"),
]
HOST = Host(name="a", kernel="6", isa="avx2", python="3.11", devices=DEVICES)


def draft(client, report, files=None):
    return send(client, files or {}, to="/submit/report", report=report)


def on_the_cpu(form):
    return form | {"openvino": "none", "device": "cpu", "goal": "matrix"}


def test_a_report_becomes_a_job_and_a_script_to_read_and_nothing_runs(client, monkeypatch):
    monkeypatch.setattr(pasted_report, "list_hosts", lambda _: [HOST])
    response = draft(client, REPORT.replace("\n", "\r\n").replace("import openvino", "import\xa0openvino"))
    form = fields_of(response)
    assert "openvino: 2024.3.0..latest\n" in form["text"]
    assert "Unsupported onednn" in form["text"]
    assert "so virtual-arc-a770 stands in for it.\ndevice: virtual-arc-a770\n" in form["text"]
    assert form["script"].startswith("import openvino as ov\n")
    assert form["goal"] == "triage"
    assert 'The script reads "C:/models/net.onnx"' in words(response)
    assert client.get("/runs/1").status_code == 404


def test_the_mended_draft_runs_with_its_attachments_even_after_a_mistake(farm, client):
    report = REPORT.replace("net.onnx", "image.png")
    form = on_the_cpu(fields_of(draft(client, report, {"files.zip": zipped({"data/image.png": "pixels"})})))
    assert '"data/image.png"' in form["script"]
    form["script"] += "print('mended')\n"
    refused = send(client, {}, **form | {"name": "a\tb"})
    assert "From the report: data/image.png" in words(refused, 422)
    assert words(send(client, {}, **fields_of(refused) | {"name": ""})).startswith("report Matrix run 1")
    files = farm.store.query(runs.load_job, 1).files
    assert {name: farm.store.files.text(file) for name, file in files.items()} == {
        "data/image.png": "pixels",
        "repro.py": form["script"],
    }


def test_an_attachment_that_has_been_pruned_is_asked_for_again(farm, client):
    form = on_the_cpu(fields_of(draft(client, REPORT.replace("net.onnx", "a.png"), {"a.png": "pixels"})))
    for sha256 in list(farm.store.files.hashes()):
        farm.store.files.path(sha256).unlink()
    assert "a.png is no longer stored here" in words(send(client, {}, **form), 422)
    assert "run 1" in words(send(client, {"a.png": "pixels"}, **form))


def test_a_report_without_a_repro_says_so_and_names_its_links(client):
    link = "https://github.com/user-attachments/files/1/model.zip"
    page = words(draft(client, f"It crashes on 2024.3. See {link}"))
    assert "The report holds no whole script" in page
    assert f"The report links to {link}" in page


@pytest.mark.parametrize(
    ("report", "files", "told"),
    [
        (" ", {}, "there is no report here"),
        ("https://github.example/a/b/issues/1", {}, "opens no address"),
        ("x" * ((4 << 20) + 1), {}, "4 MiB at most"),
        (REPORT, {"model.zip": "no zip"}, "model.zip: this is not a zip"),
    ],
    ids=["empty", "address", "long", "damaged"],
)
def test_what_cannot_be_drafted_is_refused_and_the_text_is_kept(client, report, files, told):
    response = draft(client, report, files)
    assert told in words(response, 422)
    assert "farm-draft-" not in response.text
    assert fields_of(response)["report"] == report


def test_a_kept_file_cannot_be_named_outside_the_job(client):
    kept = f'{{"../a.py": {{"sha256": "{"0" * 64}", "size": 1}}}}'
    assert send(client, {}, text="command: 'true'\nopenvino: none", kept=kept).status_code == 422


def test_an_attachment_that_was_stored_long_ago_outlasts_a_pruning(farm, client):
    files, report = farm.store.files, REPORT.replace("net.onnx", "image.png")
    [old] = files.add_contents([b"pixels"])
    os.utime(files.path(old), (0, 0))
    draft(client, report, {"image.png": "pixels"})
    assert files.prune([old], before=1).files == 0
