"""The file store knows its database, and no other may prune it."""

import os
import shutil
from contextlib import contextmanager

import pytest
from sqlalchemy import text

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations.storage import prune
from farm.records.errors import InputError
from farm.records.nightly import NightBaseline
from farm.store import nightly, tables
from tests.store.test_pruning import Archive
from tests.support.command import farm
from tests.support.fleets import HandFleet


@contextmanager
def opened(settings, database=None):
    if database:
        settings = settings.model_copy(update={"database_url": f"sqlite:///{database}"})
    with Coordinator(settings, HandFleet) as coordinator:
        yield Archive(coordinator.fleet)


def watch(archive, model):
    job = archive.job(model).model_copy(update={"name": model})
    with archive.coordinator.store.write() as connection:
        nightly.save_watch(connection, nightly.StoredWatch(job, "0 3 * * *", NightBaseline()), tables.now())


def fill(settings, database=None, *, marked=True):
    """With a watched job and an old run."""
    with opened(settings, database) as archive:
        watch(archive, "watched")
        archive.run("old")
        archive.age()
        if not marked:
            with archive.coordinator.store.write() as connection:
                connection.execute(text("DELETE FROM stores"))
            (archive.files.root / "database.json").unlink()


def stored(settings):
    return {path.read_text() for path in settings.home.glob("files/??/*")}


@pytest.fixture(autouse=True)
def own_cache(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("marked", [True, False])
def test_a_clean_from_cron_without_the_databases_url_removes_nothing(settings, postgres_url, marked):
    fill(settings.model_copy(update={"database_url": postgres_url}), marked=marked)
    before = stored(settings)
    assert "FARM_DATABASE_URL" in farm("clean", "--older-than", 7, code=2).stderr
    assert stored(settings) == before
    farm("clean", "--older-than", 7, env=os.environ | {"FARM_DATABASE_URL": postgres_url})
    assert stored(settings) == {"watched"}


@pytest.mark.parametrize("marked", [True, False])
def test_another_farms_database_removes_nothing(settings, tmp_path, marked):
    fill(settings, marked=marked)
    with opened(settings.model_copy(update={"home": tmp_path / "other"})) as other:
        other.run("watched")
        other.age()
    before = stored(settings)
    with pytest.raises(InputError, match="--adopt"), opened(settings, tmp_path / "other/farm.db") as archive:
        prune(archive.coordinator, 7)
    assert stored(settings) == before


def test_a_database_can_move_and_the_copy_left_behind_is_refused(settings, tmp_path):
    fill(settings)
    moved = shutil.copy(settings.home / "farm.db", tmp_path / "moved.db")
    with opened(settings, moved) as archive:
        watch(archive, "old")
        archive.age()
        assert archive.left_after_pruning() == {"watched", "old"}
    assert "older copy" in farm("clean", "--older-than", 7, code=2).stderr
    assert stored(settings) == {"watched", "old"}


def test_a_home_can_move(settings, tmp_path):
    fill(settings)
    with opened(settings.model_copy(update={"home": settings.home.rename(tmp_path / "moved")})) as archive:
        assert archive.left_after_pruning() == {"watched"}


@pytest.mark.parametrize("marked", [True, False])
def test_a_backup_restored_in_place_opens_and_prunes(settings, tmp_path, marked):
    fill(settings, marked=marked)
    backup = shutil.copy(settings.home / "farm.db", tmp_path / "backup")
    with opened(settings) as archive:
        archive.run("later")
    shutil.copy(backup, settings.home / "farm.db")
    with opened(settings) as archive:
        assert archive.left_after_pruning() == {"watched", "later", "log of later", "output of later"}


def test_a_new_database_in_the_old_ones_place_spares_its_files_until_it_adopts_them(settings):
    fill(settings)
    before = stored(settings)
    (settings.home / "farm.db").unlink()
    farm("clean", "--older-than", 7)
    assert stored(settings) == before
    farm("clean", "--older-than", 7, "--adopt")
    assert stored(settings) == set()


def test_an_empty_store_goes_to_any_database_unless_it_is_in_use(settings, tmp_path):
    with opened(settings), pytest.raises(InputError), opened(settings, tmp_path / "other.db"):
        pass
    fill(settings, tmp_path / "other.db")
    assert "watched" in stored(settings)
