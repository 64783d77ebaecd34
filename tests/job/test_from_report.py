"""From a bug report, as people write and save it, to a job that runs unedited."""

import io
import subprocess
import sys
from zipfile import ZipFile

import pytest

from farm.cli.new import new
from farm.job.draft.assertions import with_assertions
from farm.job.draft.exit_codes import checks_itself, with_usual_exit_codes
from farm.job.draft.scripts import find_script
from farm.job.draft.source import parse
from farm.job.read.job_file import load_job
from farm.records.errors import InputError
from tests.support.servers import serving

SCRIPT = """\
import cv2
import openvino as ov
for size in (1, 2):
    ov.compile_model("C:/Users/ann/net.xml", "CPU")
"""
REPORT = f"""\
# The stride is refused

### OpenVINO Version

2025.1.0

It worked in 2024.4. In bf16 it fails with `RuntimeError: the stride is not supported`.
You can pip install whatever you like.

```sh
pip install openvino onnx==1.16.0
```

```python
{SCRIPT}```
"""


def drafted(tmp_path, report, *attachments):
    (tmp_path / "report.md").write_bytes(report if isinstance(report, bytes) else report.encode())
    new(list(attachments), str(tmp_path / "report.md"), tmp_path / "out" / "job.yaml")
    return load_job(tmp_path / "out").job


@pytest.mark.parametrize(
    "saved",
    [
        REPORT.encode(),
        REPORT.replace(" ", "\xa0").encode("utf-8-sig"),
        REPORT.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["plain", "no-break spaces", "PowerShell"],
)
def test_a_report_gives_a_whole_job(folder, tmp_path, saved):
    job = drafted(tmp_path, saved, folder / "net.xml")
    assert job.openvino == ("2024.4..2025.1.0", "2024.4..latest")
    assert (job.devices, job.precisions) == (("cpu",), ("bf16",))
    assert job.packages == {"onnx": ("==1.16.0",), "opencv-python-headless": ("any",)}
    assert job.criteria.bug.pattern == "the stride is not supported"
    assert list(job.files) == ["net.bin", "net.xml", "repro.py"]
    assert (tmp_path / "out" / "repro.py").read_text() == SCRIPT.replace("C:/Users/ann/", "")


@pytest.mark.parametrize("line", ["print(bool())", f"open('{'模' * 100}.onnx')"])
def test_an_odd_line_or_a_path_that_cannot_be_looked_at_still_gives_a_job(tmp_path, line):
    assert "repro.py" in drafted(tmp_path, f"```python\n{SCRIPT}{line}\n```").files


def test_a_draft_replaces_no_file(folder, tmp_path):
    (tmp_path / "report.md").write_text(REPORT)
    with pytest.raises(InputError, match=r"repro\.py: it exists"):
        new([], str(tmp_path / "report.md"), folder / "job.yaml")
    assert (folder / "repro.py").read_text() == "print(1)\n"


def test_an_issues_address_gives_its_text_its_comments_and_its_attachments(folder, tmp_path):
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in ("net.xml", "net.bin"):
            archive.write(folder / name, f"model/{name}")
    pages = {"/user-attachments/files/7/model.zip": packed.getvalue()}
    with serving(pages) as (url, _):
        body = f"OpenVINO 2025.1 gives NaN: [model.zip]({url}/user-attachments/files/7/model.zip)"
        pages["/api/v3/repos/some/where/issues/12"] = {"title": "NaN", "body": body, "comments": 1}
        pages["/api/v3/repos/some/where/issues/12/comments"] = [{"body": "It is fine in 2024.6"}]
        new([], f"{url}/some/where/issues/12#top", tmp_path / "out" / "job.yaml")
        with pytest.raises(InputError, match="answered 404"):
            new([], f"{url}/some/where/issues/13")
    job = load_job(tmp_path / "out").job
    assert (job.name, job.issue) == ("where-12", f"{url}/some/where/issues/12")
    assert (job.variants[0].repro.model, job.openvino[-1]) == ("model/net.xml", "2024.6..latest")


RUN = "import openvino as ov\ncompiled = ov.compile_model('m.onnx')\n"
MAKE = "import onnx\nonnx.save(onnx.ModelProto(), 'm.onnx')\n"


@pytest.mark.parametrize(
    ("report", "script"),
    [
        (f"Steps\n\n{RUN}\n### Log\n\nOutput\n\nIt's wrong.", RUN),
        (f"```bash\npython - <<'EOF'\n{RUN}EOF\n```", RUN),
        ("1. Run:\n   ```py\n" + "".join(f"   {line}\n" for line in RUN.splitlines()) + "   ```", RUN),
        ("```\n" + "".join(f">>> {line}\n" for line in RUN.splitlines()) + "Segmentation fault\n```", RUN),
        (f"<details>\n<summary>Code</summary>\n```python\n{RUN}```\n</details>", RUN),
        (f"It dies here:\n```\nov.compile_model(model)\n```\nAll of it:\n```\n{RUN}```", RUN),
        (f"```\n{MAKE}```\nThen:\n```\n{RUN}```", f"{MAKE}\n{RUN}"),
        (f"```\n{RUN}```\nThen:\n```\ncompiled([1])\n```", f"{RUN}\ncompiled([1])\n"),
        (f"```\n{RUN}```\nMy workaround:\n```\ncompiled([1])\n```", RUN),
        ("```\nov.compile_model('m.onnx')\n```", "import openvino as ov\n\nov.compile_model('m.onnx')\n"),
        ("```cpp\n#include <openvino/openvino.hpp>\nint main() { core.compile_model(m); }\n```", None),
    ],
)
def test_the_script_is_found_however_it_was_pasted(report, script):
    found = find_script(report)
    assert (found and found.source) == script


def test_a_fragment_is_known_as_one_and_a_named_block_becomes_a_module():
    assert find_script("```\ncore.compile_model(model)\n```").missing == ("core", "model")
    found = find_script(f"net.py:\n```\ndef build(): pass\n```\n```\nfrom net import build\n{RUN}```")
    assert found.modules == {"net.py": "def build(): pass\n"}


def exit_codes(source):
    """When the values are right, and when they are wrong."""
    programs = (f"import sys, numpy as np\nref = np.ones(3)\nout = ref * {by}\n{source}" for by in (1, 2))
    return [subprocess.run([sys.executable, "-c", one], capture_output=True).returncode for one in programs]


@pytest.mark.parametrize(
    "source",
    [
        "print('torch result:', ref.tolist())\nprint('OpenVINO:')\nprint({'y': out})",
        "def main():\n    print(f'CPU {ref}, GPU {out}')\nmain()",
        "gap = np.abs(out - ref).max()\nprint('max diff', gap)",
        "print('got', (out + 2**40).astype(int))\nprint('expected', (ref + 2**40).astype(int))",
        "print('got', np.where(out > 1, np.nan, out))\nprint('expected', ref)",
        "print('same?', np.allclose(out, ref))",
        "print('fine' if out[0] == 1 else 'MISMATCH')",
        "if out[0] != 1:\n    print('BUG: it is not 1')",
    ],
)
def test_a_script_that_only_prints_is_made_to_assert(source):
    assert not checks_itself(parse(source))
    assert exit_codes(with_assertions(source, 0.01)) == [0, 1]


@pytest.mark.parametrize(
    "source",
    [
        "print('OpenVINO', ov.__version__)\nprint('torch', torch.__version__)",
        "print('OpenVINO time', a)\nprint('torch time', b)",
        "print('OpenVINO', out.shape)\nprint('torch', ref)",
        "print('torch', y)\ny = run()\nprint('OpenVINO', y)",
        "print(out)",
    ],
)
def test_no_assertion_is_added_where_the_meaning_is_unsure(source):
    assert with_assertions(source, 0.01) is None


@pytest.mark.parametrize(
    "source",
    [
        "if out[0] != 1:\n    print('BUG REPRODUCED')\n    sys.exit(0)\nprint('NOT REPRODUCED')\nsys.exit(1)",
        "bug = out[0] != 1\nraise SystemExit(0 if bug else 1)",
        "def main():\n    reproduced = out[0] != 1\n    return 0 if reproduced else 2\nsys.exit(main())",
    ],
)
def test_a_script_that_exits_with_0_on_the_bug_is_turned_round(source):
    assert exit_codes(turned := with_usual_exit_codes(source)) == [0, 1]
    assert with_usual_exit_codes(turned) is None
