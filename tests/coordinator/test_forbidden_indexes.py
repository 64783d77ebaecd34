"""The coordinator fetches a job's `indexes` only if some worker allows them."""

import socket

import pytest

from farm.coordinator.submission import Freezer
from farm.job.read.job_file import load_job
from farm.packages.catalogue import IndexCatalogue
from farm.records.errors import InputError
from farm.records.hosts import Host
from farm.records.job import Overrides
from farm.records.submission import Submission
from tests.support.command import write_job

STRICT = Host(name="nuc", kernel="6.8", isa="avx2", python="3.11", allows_indexes=False)


@pytest.mark.parametrize("hosts", [[], [STRICT]])
def test_a_dry_run_for_a_device_that_the_lab_lacks_fetches_nothing(settings, tmp_path, hosts):
    with socket.create_server(("127.0.0.1", 0)) as index:
        url = f"http://127.0.0.1:{index.getsockname()[1]}/simple"
        text = f"openvino: none\ndevice: npu\nindexes: [{url}]\npackages: {{numpy: last 2}}\ncommand: 'true'"
        job = load_job(write_job(tmp_path, text), Overrides()).job
        freezer = Freezer(settings.home, IndexCatalogue(settings), lambda virtual: hosts)
        with pytest.raises(InputError, match="no worker allows `indexes`"):
            freezer.preview(Submission(job=job))
        index.setblocking(False)
        with pytest.raises(BlockingIOError):
            index.accept()
