"""Steps that the tests of environments share."""

import subprocess

from farm.records.builds import Build, Channel, Environment
from farm.records.errors import NotFoundError
from tests.support.indexes import listed, make_wheel


def no_fetch(sha256, to):
    raise NotFoundError(f"No file {sha256}.")


def built(environments, environment, fetch=no_fetch):
    with environments.use(environment, fetch) as installed:
        return installed


def output_of(installed, code):
    return subprocess.check_output([installed.python, "-I", "-B", "-c", code], text=True).strip()


def stand_in(index, version="2026.1.0.dev20260101", channel=Channel.NIGHTLY, **options):
    """An environment of a tiny wheel named openvino, which is put on the index."""
    path = make_wheel(index.folder, "openvino", version, **options)
    wheel = listed(path, index.url.replace("/simple/", f"/files/{path.name}"))
    return Environment(openvino=Build(version=version, channel=channel, wheels=(wheel,)))
