import pytest

from farm.records.builds import Channel
from farm_worker.environments import Environments
from tests.support.indexes import serve_index, use_only


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The only package index, empty at first."""
    with serve_index(tmp_path / "index") as index:
        use_only(monkeypatch, index.url)
        yield index


@pytest.fixture
def own_settings(settings, tmp_path, monkeypatch):
    """With an empty cache, at a path as awkward as a user's may be."""
    cache = tmp_path / "caché, new"
    monkeypatch.setenv("FARM_CACHE", str(cache))
    return settings.model_copy(update={"cache": cache})


@pytest.fixture
def environments(own_settings):
    environments = Environments(own_settings)
    yield environments
    environments.close()


@pytest.fixture(params=[Channel.NIGHTLY, Channel.RELEASE])
def channel(request):
    """farm fetches a nightly's wheel, and uv a release's."""
    return request.param
