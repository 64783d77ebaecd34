"""Fuzzes the API from its OpenAPI description. Needs schemathesis on PATH.

unshare --net --map-root-user python -m tests.lab.fuzz [options of `schemathesis run`]

The namespace keeps the URLs in made-up jobs from being fetched, and no worker is there to run those jobs.
"""

import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.lab import Lab, joined

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
CONFIG = """
[checks.not_a_server_error]
expected-statuses = ["2xx", "4xx", "503"]

[dictionaries.ids]
values = [1, 2]

[dictionaries.workers]
values = ["nuc"]

[parameters]
"path.run" = { dictionary = "ids", probability = 0.6 }
"path.cell" = { dictionary = "ids", probability = 0.6 }
"path.worker" = { dictionary = "workers", probability = 0.6 }
"""

if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], __doc__
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    folder = Path(tempfile.mkdtemp(prefix="farm-fuzz-"))
    (folder / "schemathesis.toml").write_text(CONFIG)
    with Lab(folder) as lab:
        worker = joined(lab.worker("nuc"))
        for command in ("exit 0", "exit 1"):
            lab.report(lab.submit(f"openvino: none\ncommand: {command}"))
        worker.stop()
        login = f"Authorization: Bearer {lab.variables['FARM_TOKEN']}"
        options = ["--header", login, "--checks", CHECKS, "--seed", "1", *sys.argv[1:]]
        url = f"{lab.server.url}/api/v1/openapi.json"
        code = subprocess.run(["schemathesis", "run", url, *options], cwd=folder).returncode
    print(f"The coordinator's log is {lab.server.log}.")
    sys.exit(code)
