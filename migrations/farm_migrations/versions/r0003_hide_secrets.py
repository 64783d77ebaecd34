"""Hides the jobs' secrets in the findings that 0.1.0 stored, and in all that was made from them.

Jobs, setups, observations and logs stay whole: they are run and judged again, and are hidden when shown.
"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

from farm.records.secrets import Secrets

revision = "0003"
down_revision = "0002"

_PROSE = {"message", "messages", "reason", "notes", "cause", "lead", "rest", "title", "body"}
"""The fields that can quote a repro."""
_OF_RUN = "run_id = :run"


def upgrade() -> None:
    connection = op.get_bind()
    found = []
    for run in connection.scalars(sa.text("SELECT id FROM runs")).all():
        job = json.loads(connection.scalar(sa.text("SELECT job FROM runs WHERE id = :run"), {"run": run}))
        secrets = Secrets.joined(Secrets.among(one["env"], one["config"]) for one in job["variants"])
        if secrets:
            found.append(secrets)
            _rewrite(secrets, "runs", "summary", "id = :run", run)
            _rewrite(secrets, "cells", "finding", _OF_RUN, run)
            _rewrite(secrets, "cells", "message", _OF_RUN, run)
            _rewrite(secrets, "links", "finding", f"cell_id IN (SELECT id FROM cells WHERE {_OF_RUN})", run)
            _rewrite(secrets, "sightings", "sighting", _OF_RUN, run)
            folded = Secrets(frozenset(value.casefold() for value in secrets.values))
            _rewrite(folded, "sightings", "words", _OF_RUN, run)
    if every := Secrets.joined(found):
        _rewrite(every, "news", "news")
        _rewrite(every, "nights", "digest")
        _rewrite(every, "notices", "notice")
        _rewrite(every, "watches", "standing")


def _rewrite(secrets: Secrets, table: str, column: str, which: str = "1 = 1", run: int = 0) -> None:
    connection = op.get_bind()
    query = sa.text(f"SELECT DISTINCT {column} FROM {table} WHERE {which} AND {column} <> ''")
    update = sa.text(f"UPDATE {table} SET {column} = :new WHERE {which} AND {column} = :old")
    for old in connection.scalars(query, {"run": run}).all():
        is_text = column in ("message", "words")
        value = old if is_text else json.loads(old)
        if (hidden := _hidden(secrets, value, prose=is_text)) != value:
            new = hidden if is_text else json.dumps(hidden)
            connection.execute(update, {"run": run, "old": old, "new": new})


def _hidden(secrets: Secrets, value: Any, *, prose: bool) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(secrets, one, prose=key in _PROSE) for key, one in value.items()}
    if isinstance(value, list):
        return [_hidden(secrets, one, prose=prose) for one in value]
    return secrets.text(value) if prose and isinstance(value, str) else value
