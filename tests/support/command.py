"""Runs the `farm` command as a user would."""

import json
import subprocess
import sys

FARM = [sys.executable, "-m", "farm"]


def farm(*args, code=0, **options):
    done = subprocess.run([*FARM, *map(str, args)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stdout + done.stderr
    return done


def farm_json(*args, **options):
    return json.loads(farm(*args, "--json", **options).stdout)


def verdicts(report):
    return [[cell["verdict"] for cell in row["cells"]] for row in report["rows"]]


def write_job(folder, text, script=None):
    if script is not None:
        (folder / "repro.py").write_text(script)
        text += "\nscript: repro.py"
    (folder / "job.yaml").write_text(text)
    return folder / "job.yaml"
