import pytest

from farm.coordinator.coordinator import Coordinator
from farm.store.database import Database
from tests.support.fleets import HandFleet
from tests.support.services import postgres, postgres_url  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def store_settings(request, settings):
    settings.home.mkdir()
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    return settings.model_copy(update={"database_url": url})


@pytest.fixture
def database(store_settings):
    opened = Database(store_settings)
    yield opened
    opened.close()


@pytest.fixture
def bench(store_settings):
    with Coordinator(store_settings, HandFleet) as coordinator:
        yield coordinator.fleet
