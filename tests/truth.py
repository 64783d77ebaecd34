"""Runs the cases in jobs/ on every release and compares them with their truth: `make truth`.

python -m tests.truth [CASE…]
"""

import json
import os
import subprocess
import sys
import tempfile
import time

from tests.support.command import FARM
from tests.support.drivers import old_driver_debs
from tests.support.truth import CASES, check_against_truth, truth_rows


def check(case):
    if any("driver" in row["axes"] for row in truth_rows(case)):
        subprocess.run([*FARM, "drivers", "add", "20.44", *old_driver_debs()], stdout=subprocess.DEVNULL)
    began = time.monotonic()
    done = subprocess.run([*FARM, "submit", case / "job.yaml", "--json"], stdout=subprocess.PIPE)
    if not done.stdout:
        return [f"farm ended with exit code {done.returncode}"]
    report = json.loads(done.stdout)
    problems = check_against_truth(report, case)
    cells = sum(len(row["cells"]) for row in report["rows"])
    verdict = "DIFFERS" if problems else "ok"
    print(f"{case.name}: {verdict}, {cells} cells in {time.monotonic() - began:.0f} s", flush=True)
    return problems


def main(names):
    cases = [case for case in CASES if not names or case.name in names]
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("FARM_HOME", home)
        wrong = 0
        for case in cases:
            problems = check(case)
            wrong += bool(problems)
            for problem in problems:
                print(f"  {case.name}: {problem}", flush=True)
    print(f"{len(cases) - wrong} passed, {wrong} failed")
    return 1 if wrong or not cases else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
