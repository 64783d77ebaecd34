"""Nightlies in a folder on the coordinator, for a worker that cannot see that folder."""

import os
from functools import partial

import pytest

from farm.packages.sources import read_sources
from farm.packages.waiting import Waiter
from farm.packages.wheels import obtain
from farm.records.access import ForbiddenError
from farm.records.files import describe_file
from farm.store.runs import load_run
from farm_worker.environments import Unavailable
from tests.lab.test_protocol import Puppet, submit
from tests.support.indexes import make_wheel
from tests.support.lab import Lab


def test_a_nightly_in_the_coordinators_folder_reaches_a_worker_by_its_hash(settings, tmp_path, monkeypatch):
    monkeypatch.setattr("farm.packages.wheels.local_path", lambda url: tmp_path / "not on this machine")
    folder, copy = tmp_path / "nightlies", tmp_path / "copy.whl"
    unlisted, rebuilt, deleted, newest = (
        make_wheel(folder, "openvino", f"2099.1.0.dev2099010{day}") for day in range(1, 5)
    )
    content = newest.read_bytes()
    offline = {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, "FARM_CACHE": tmp_path / "cache"}
    with Lab(tmp_path / "lab", FARM_NIGHTLY_INDEX=folder.as_uri(), **offline) as lab:
        worker = Puppet(lab, "far", "one")
        run = submit(lab, "one", openvino="last 3 nightlies")
        fetch = partial(worker.download, worker.take().attempt)
        take = partial(obtain, to=copy, sources=read_sources(), fetch=fetch, waiter=Waiter())
        with lab.database.read() as connection:
            wheels = {one.filename: one for one in load_run(connection, run).matrix.wheels()}

        for _ in ("from the folder", "after it has left the folder"):
            take(wheels[newest.name])
            assert copy.read_bytes() == content
            newest.unlink(missing_ok=True)

        rebuilt.write_bytes(b"another build")
        deleted.unlink()
        for path in (rebuilt, deleted):
            with pytest.raises(Unavailable, match="no longer where it was listed"):
                take(wheels[path.name])
        with pytest.raises(ForbiddenError):
            fetch(describe_file(unlisted).sha256, copy)
