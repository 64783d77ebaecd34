from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

import farm_migrations
from farm.locks import NumberedLocks
from farm.records.errors import InputError, LabError
from farm.store.database import Database
from farm.store.files import Files
from farm.store.tables import metadata


def test_the_migrations_give_the_schema_that_the_code_expects(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        scripts = ScriptDirectory.from_config(farm_migrations.configure(connection))
    assert tuple(reversed([one.revision for one in scripts.walk_revisions()])) == farm_migrations.REVISIONS


def test_several_commands_can_create_the_database_at_once(store_settings):
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(Database, [store_settings] * 4))
    with opened[0].read() as connection:
        assert connection.scalar(text("SELECT count(*) FROM alembic_version")) == 1
    for one in opened:
        one.close()


def test_a_database_from_a_newer_farm_is_refused(database, store_settings):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(LabError, match="newer farm"):
        Database(store_settings)


def test_a_corrupt_database_is_named_and_left_as_it_is(settings):
    settings.home.mkdir()
    (settings.home / "farm.db").write_bytes(junk := b"not SQLite" * 1000)
    with pytest.raises(LabError, match=r"farm\.db cannot be used.*backup"):
        Database(settings)
    assert (settings.home / "farm.db").read_bytes() == junk


@pytest.mark.parametrize("url", ["mysql://host/db", "nonsense"])
def test_a_database_url_of_another_kind_is_refused(settings, url):
    with pytest.raises(InputError, match="FARM_DATABASE_URL"):
        Database(settings.model_copy(update={"database_url": url}))


def test_a_file_that_arrives_changed_is_not_kept(tmp_path):
    files = Files(tmp_path / "files")
    with pytest.raises(InputError, match="changed"), files.receive("0" * 64) as incoming:
        incoming.write(b"other content")
    assert list(files.root.iterdir()) == []


def test_a_run_has_one_owner_until_it_lets_go_or_dies(tmp_path):
    first, second = NumberedLocks(tmp_path / "runs.lock"), NumberedLocks(tmp_path / "runs.lock")
    assert (first.take(1), first.take(2), second.take(1), second.take(3)) == (True, True, False, True)
    first.release(1)
    assert (second.take(1), second.take(2)) == (True, False)
    first.close()
    assert second.take(2)
    second.close()
