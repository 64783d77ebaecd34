"""Fixtures that every test folder shares."""

import os
from pathlib import Path

import platformdirs
import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from farm.records.settings import Settings, read_settings

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")

# Real environments take seconds each to build, so tests share one cache, as a user's runs do.
SHARED_CACHE = Path(os.environ.get("FARM_CACHE") or platformdirs.user_cache_dir("ov-farm"))


@pytest.fixture
def settings(tmp_path, monkeypatch) -> Settings:
    """An empty FARM_HOME, also for the commands that the test starts."""
    for name in [name for name in os.environ if name.startswith("FARM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FARM_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("FARM_CACHE", str(SHARED_CACHE))
    return read_settings()
