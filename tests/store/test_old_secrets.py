"""Release 0.1.0 stored findings with the job's secrets in them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from farm.store.database import Database
from tests.support.imagined import CAUSE

SAMPLE = Path(__file__).with_name("released") / "0.1.0"
SECRET = CAUSE[-14:].strip()


def places_with_secret(path):
    with closing(sqlite3.connect(path)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {
            f"{table}.{column[0]}"
            for table in tables
            for cursor in [database.execute(f"SELECT * FROM {table}")]
            for row in cursor
            for column, value in zip(cursor.description, row, strict=True)
            if SECRET.casefold() in str(value).casefold()
        }


def test_after_the_upgrade_a_secret_is_only_in_what_is_run_or_judged_again(settings):
    shutil.copytree(SAMPLE, settings.home)
    path = settings.home / "farm.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"PRAGMA synchronous=OFF; {(SAMPLE / 'farm.sql').read_text()}")
        database.execute("UPDATE runs SET job = json_set(job, '$.variants[0].env.HF_TOKEN', ?)", [SECRET])
    assert {"cells.message", "news.news", "sightings.words", "nights.digest"} <= places_with_secret(path)
    Database(settings).engine.dispose()
    assert places_with_secret(path) - {"runs.matrix", "watches.job"} == {"runs.job", "attempts.observation"}
