"""An editable install hides packaging faults, so these install farm as a user would, outside the checkout."""

import json
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from uv import find_uv_bin

from farm.packages.waiting import Waiter
from farm_worker.environments.pythons import find_executables
from tests.support.jobs import JOBS
from tests.support.services import Service, free_port

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("source", ["git", "wheel"])
def test_an_installed_farm_runs_the_main_job_and_the_dashboard(
    settings, tmp_path, monkeypatch, python, source
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    uv, venv = find_uv_bin(), tmp_path / "venv"
    package = f"ov-farm @ git+{ROOT.as_uri()}"
    if source == "wheel":
        run(uv, "build", "--out-dir", tmp_path, ROOT, cwd=tmp_path)
        [package] = tmp_path.glob("*.whl")
    run(uv, "venv", "--python", find_executables(settings, Waiter())[python], venv, cwd=tmp_path)
    run(
        uv,
        "pip",
        "install",
        "--python",
        venv,
        "--constraints",
        ROOT / "requirements.lock",
        package,
        cwd=tmp_path,
    )

    farm = venv / "bin" / "farm"
    assert re.fullmatch(r"farm \d+\.\d+\.\d+\n", run(farm, "--version", cwd=tmp_path))
    job = shutil.copytree(JOBS / "cpu-int-divide-floor", tmp_path / "job") / "job.yaml"
    report = json.loads(run(farm, "submit", job, "--openvino", "2025.4.1,2026.5.1", "--json", cwd=tmp_path))
    assert [change["type"] for change in report["rows"][0]["changes"]] == ["fixed"]

    port = free_port()
    with closing(Service([farm, "serve", "--port", port], tmp_path / "serve.log", cwd=tmp_path)) as server:
        server.start().wait_for(f":{port}")
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
            page = client.get("/runs/1").raise_for_status().text
            assert "wrong quotient" in page
            assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page)
            assert assets
            assert {client.get(asset).status_code for asset in assets} == {200}
