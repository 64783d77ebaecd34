"""Jobs' names: which are taken, which repros were given them, and changing one."""

from collections.abc import Mapping

from sqlalchemy import Connection, delete, exists, insert, or_, select, update

from farm.records.history import News, SignatureSighting
from farm.records.naming import Likeness, Unnamed
from farm.store.tables import news, repros, results, runs, sightings, watches

_MOST_EDITS = 100


def is_taken(connection: Connection, name: str) -> bool:
    holders = (exists().where(column == name) for column in (runs.c.name, watches.c.name, repros.c.job))
    return bool(connection.scalar(select(or_(*holders))))


def job_with(connection: Connection, unnamed: Unnamed, likeness: Likeness) -> str | None:
    """The job that this very repro was last sent as."""
    query = select(repros.c.job).where(repros.c.stem == unnamed.stem, repros.c.whole == likeness.whole)
    return connection.execute(query.order_by(repros.c.id.desc()).limit(1)).scalar()


def sent_from(connection: Connection, unnamed: Unnamed) -> list[tuple[str, Likeness]]:
    """The latest repros that came from the same path, newest first, each after its job's name."""
    if unnamed.origin is None:
        return []
    r = repros.c
    query = select(r.job, r.likeness).where(r.stem == unnamed.stem, r.origin == unnamed.origin)
    found = connection.execute(query.order_by(r.id.desc()).limit(_MOST_EDITS))
    return [(name, Likeness.model_validate_json(text)) for name, text in found]


def add_repro(connection: Connection, name: str, unnamed: Unnamed, likeness: Likeness) -> None:
    key = {"stem": unnamed.stem, "origin": unnamed.origin or "", "whole": likeness.whole}
    connection.execute(delete(repros).filter_by(**key))
    connection.execute(insert(repros).values(job=name, likeness=likeness.model_dump_json(), **key))


def free_name(connection: Connection, name: str) -> None:
    """Forgets which repros were given the name, unless a run still has it."""
    connection.execute(delete(repros).where(repros.c.job == name, ~exists().where(runs.c.name == name)))


def runs_with_news(connection: Connection, name: str) -> set[int]:
    found = connection.scalars(select(news.c.news).where(news.c.job == name))
    return {News.model_validate_json(text).run for text in found}


def rename_runs(connection: Connection, old: str, new: str, news_keys: Mapping[str, str]) -> int:
    """With their history. Gives their number. `news_keys` has the new key for each old one."""
    for table in (repros, results):
        connection.execute(update(table).where(table.c.job == old).values(job=new))
    for row in connection.execute(select(news).where(news.c.job == old)).all():
        key = news_keys.get(row.key, row.key)
        told = News.model_validate_json(row.news).replace(job=new, key=key)
        values = {"job": new, "key": key, "news": told.model_dump_json()}
        connection.execute(update(news).where(news.c.id == row.id).values(values))
    for row in connection.execute(select(sightings).where(sightings.c.job == old)).all():
        seen = SignatureSighting.model_validate_json(row.sighting).replace(job=new)
        same = update(sightings).filter_by(run_id=row.run_id, signature=row.signature)
        connection.execute(same.values(job=new, sighting=seen.model_dump_json()))
    return connection.execute(update(runs).where(runs.c.name == old).values(name=new)).rowcount
