import math
import shutil

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.history import catch_up
from farm_web.app import create_app
from tests.support.history import store_run
from tests.support.services import postgres, postgres_url  # noqa: F401

FLAGS = ["--no-sandbox", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def database_url():
    """SQLite. A module that tests queries overrides this with `either_database`."""


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None


@pytest.fixture
def farm(settings, database_url, tmp_path):
    """It drives no run, so what a test starts stays queued."""
    own = {"database_url": database_url, "nightly_index": tmp_path.as_uri()}
    with Coordinator(settings.model_copy(update=own)) as coordinator:
        yield coordinator


@pytest.fixture
def client(farm):
    return TestClient(create_app(farm), base_url="http://127.0.0.1", headers={"Accept": "text/html"})


@pytest.fixture
def store(farm):
    def store(*arguments, **options):
        with farm.store.write() as connection:
            run = store_run(connection, *arguments, **options)
        catch_up(farm.store, math.inf)  # A page gives it only a second, which a busy machine may not honour.
        return run

    return store


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab that must end with nothing in `page.errors`, where the console's errors go."""
    page = browser.new_page(viewport={"width": 1300, "height": 800})
    page.set_default_timeout(120_000)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    yield page
    page.close()
    assert page.errors == []
