"""Ties a file store to its database. Pruned by any other, it would lose files that are still needed.

Both hold the same random id. A copy of the database holds it too, so each move to another URL raises a
generation in both, and the copy that was left behind is then refused.
"""

import secrets
import time

from sqlalchemy import delete, insert, select

from farm.locks import FileLock, locked
from farm.records.base import Record
from farm.records.errors import InputError
from farm.store.database import Database
from farm.store.files import Files
from farm.store.needed_files import named_files
from farm.store.tables import stores

_WAY_OUT = (
    "Set FARM_DATABASE_URL and FARM_HOME as they are for the farm that stored them. "
    "If this database is the right one from now on, run `farm clean --adopt` once."
)


class Mark(Record):
    id: str
    generation: int
    database: str
    """Its `Database.place`."""
    since: float = 0
    """An older file that this database does not name may be another's, and is never pruned."""


class DatabaseLink:
    """Raises InputError if the files belong to another database, unless told to `adopt` them."""

    def __init__(self, database: Database, files: Files, *, adopt: bool = False) -> None:
        self._database, self._files = database, files
        self._path = files.root / "database.json"
        self._in_use = FileLock(files.root.parent / "files.lock")
        try:
            with locked(self._files.root):
                self._pair(adopt)
                self._in_use.take(shared=True)
        except BaseException:
            self.close()
            raise

    def require(self) -> Mark:
        """Call it before deleting anything: the store may have changed hands since it was opened."""
        with locked(self._files.root):
            mark = Mark.load(self._path)
            if mark is None:
                raise InputError(
                    f"the database {self._database.name} does not know most of the files in "
                    f"{self._files.root}, so none was removed. {_WAY_OUT}"
                )
            if self._stored() != (mark.id, mark.generation):
                raise self._refusal(mark)
            return mark

    def close(self) -> None:
        self._in_use.close()

    def _pair(self, adopt: bool) -> None:
        mark, (id, generation) = Mark.load(self._path), self._stored()
        here = (id, generation, self._database.place)
        if mark and not adopt and (mark.id, mark.generation, mark.database) == here:
            return
        if adopt or (next(self._files.hashes(), None) is None and (mark is None or self._is_unused())):
            self._write(id, generation + adopt, since=0)
        elif mark is None:
            if self._knows_most_files():
                self._write(id, generation, since=time.time())
        elif (id == mark.id and generation >= mark.generation) or (
            id in (mark.id, None) and mark.database == self._database.place
        ):
            # It has moved, or a backup or an empty database has taken its place.
            self._write(mark.id, max(generation, mark.generation) + 1, since=time.time())
        else:
            raise self._refusal(mark)

    def _is_unused(self) -> bool:
        """A server that has stored nothing yet must not lose its store to a stray command."""
        return self._in_use.try_take()

    def _knows_most_files(self) -> bool:
        """Not all: a job that was refused, or is no longer watched, leaves files that nothing names."""
        stored = set(self._files.hashes())
        with self._database.read() as connection:
            return 2 * len(stored.intersection(named_files(connection))) >= len(stored)

    def _stored(self) -> tuple[str | None, int]:
        row = self._database.query(lambda connection: connection.execute(select(stores)).first())
        return (row.id, row.generation) if row else (None, 0)

    def _write(self, id: str | None, generation: int, *, since: float) -> None:
        """The database goes first: after a crash it is then ahead of the mark, which counts as a move."""
        place = self._database.place
        mark = Mark(id=id or secrets.token_hex(16), generation=generation, database=place, since=since)
        with self._database.write() as connection:
            connection.execute(delete(stores))
            connection.execute(insert(stores).values(id=mark.id, generation=generation))
        draft = self._path.with_suffix(".draft")
        draft.write_text(mark.model_dump_json(), encoding="utf-8")
        draft.replace(self._path)

    def _refusal(self, mark: Mark) -> InputError:
        return InputError(
            f"the files in {self._files.root} belong to the database that was last at {mark.database}, "
            f"and {self._database.name} is another one, or an older copy. {_WAY_OUT}"
        )
