import os

import pytest

from tests.conftest import SHARED_CACHE
from tests.support.lab import Lab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """On SQLite, with short leases. A module's tests share it, since starting one takes seconds."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FARM_")]:
            patch.delenv(name)
        patch.setenv("FARM_CACHE", str(SHARED_CACHE))
        with Lab(tmp_path_factory.mktemp("lab"), "--lease", "6") as started:
            yield started
