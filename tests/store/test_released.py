"""What a release wrote must open, whole, in every later one. Never rewrite the files in released/."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import results
from farm.records.formats import Format
from farm.store.tokens import list_tokens
from tests.store.released.write import contents
from tests.support.fleets import HandFleet


def as_far_as(new, old):
    """Without the fields that were added since."""
    if isinstance(old, dict):
        return {name: as_far_as(new[name], value) for name, value in old.items()}
    if isinstance(old, list):
        return [as_far_as(*pair) for pair in zip(new, old, strict=True)]
    return new


@pytest.mark.parametrize("release", ["0.1.0"])
def test_the_database_of_a_release_opens_whole(settings, release):
    folder = Path(__file__).with_name("released")
    settings.home.mkdir()
    with closing(sqlite3.connect(settings.home / "farm.db")) as database:
        database.executescript((folder / f"{release}.sql").read_text())
    shown = json.loads((folder / f"{release}.json").read_text())
    with Coordinator(settings, HandFleet) as coordinator:
        assert as_far_as(contents(coordinator), shown) == shown
        assert "do not support scalar input" in results.rendered(coordinator, 1, Format.HTML)
        with coordinator.database.read() as connection:
            assert [token.name for token in list_tokens(connection)] == ["lab-1"]
