import pytest

from tests.support.harness import Bench


@pytest.fixture
def bench(settings, tmp_path):
    return Bench(tmp_path)
