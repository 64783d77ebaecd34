import pytest

from tests.support.indexes import serve_index, use_only


@pytest.fixture
def index(settings, tmp_path, monkeypatch):
    """Both the package index and the nightly index, with an empty cache."""
    with serve_index(tmp_path / "index") as index:
        use_only(monkeypatch, index.url)
        monkeypatch.setenv("FARM_NIGHTLY_INDEX", index.url)
        monkeypatch.setenv("FARM_CACHE", str(tmp_path / "cache"))
        yield index
