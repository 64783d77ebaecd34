"""Export, import and delete on the dashboard, on both databases."""

import io
from zipfile import ZipFile

import pytest

from farm.coordinator.history import catch_up
from farm.coordinator.operations.results import report
from farm.store import history
from tests.support.pages import words


@pytest.fixture
def database_url(either_database):
    return either_database


def known(farm):
    catch_up(farm.store, 60)
    return {(one.version, one.run) for one in farm.store.query(history.results_of_job, "net")}


def test_a_deleted_run_leaves_every_page_and_comes_back_as_a_strangers_word(farm, client, store):
    store("net", "x")
    store("net", "xp")
    before, exported = report(farm, 2), client.get("/runs/2/run.zip").content
    assert "run.json" in ZipFile(io.BytesIO(exported)).namelist()
    assert ZipFile(io.BytesIO(client.get("/runs/2/files.zip").content)).testzip() is None

    assert client.post("/runs/2/delete").url.path == "/runs"
    assert "there is no run 2" in words(client.get("/runs/2"), 404).lower()
    assert known(farm) == {("2024.0.0", 1)}
    for page in ("/", "/runs", "/jobs", "/history?job=net", "/feed.atom", "/metrics"):
        response = client.get(page)
        assert response.status_code == 200 and "/runs/2" not in response.text

    page = client.post("/import", files={"file": ("run.zip", exported)})
    assert "imported from another farm" in words(page) and "Fixed in 2024.1.0" in words(page)
    assert report(farm, 3).uuid == before.uuid
    assert known(farm) == {("2024.0.0", 1)}
    assert "not a zip" in words(client.post("/import", files={"file": ("a.zip", b"text")}), 422)


def test_an_import_shows_its_warnings_and_links_to_the_run(client, store):
    store("net", "x")
    page = client.post("/import", files={"file": ("run.zip", client.get("/runs/1/run.zip").content)})
    assert "This farm has that run already" in words(page) and 'href="/runs/1"' in page.text
