"""The pages of an archive as an SQLite file in its cache, to be looked up without loading them all.

Each indexed page has a row number, which is its place in every index. No number is used twice.
"""

import json
import sqlite3
import threading
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..ingest.errors import DamagedArchive
from .cache import Cache, unwritable
from .selection import Rows, Selection
from .store import Store
from .trained import erase_outdated

type Entry = dict[str, Any]

IN_DOCUMENT = ""
"""The facet that holds the document of each copy of a page. No column of the user's is unnamed."""

AMONG = "IN (SELECT value FROM json_each(?))"
_WAIT_SECONDS = 3600


@dataclass(frozen=True)
class Filed:
    """How far the directory has followed the archive."""

    token: str
    """Random. Row numbers hold for as long as it stays the same."""
    rows: int
    gone: int
    """How many of the rows belong to no page any more."""
    columns: list[str]
    bookmarks: dict[str, list[Any]]
    """For each table, the version that was read, its signature, and its shards' lengths."""


class Database:
    def __init__(self, file: Path) -> None:
        self.file, self._turn = file, threading.Lock()
        with self.explained():
            self.connection = sqlite3.connect(
                file, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        # States outlive whoever opened it, so the last to let go closes it.
        weakref.finalize(self, self.connection.close).atexit = False
        self._inode = file.stat().st_ino

    def in_place(self) -> bool:
        with suppress(FileNotFoundError):
            return self.file.stat().st_ino == self._inode
        return False

    def ask(self, question: str, *values: object) -> list[Any]:
        """A list among the values is for `AMONG`."""
        given = [json.dumps(value) if isinstance(value, list) else value for value in values]
        with self._turn, self.explained():
            return self.connection.execute(question, given).fetchall()

    def filed(self) -> Filed | None:
        with suppress(DamagedArchive, ValueError, TypeError):
            ((text,),) = self.ask("SELECT filed FROM state")
            return Filed(**json.loads(text))
        return None

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, json.JSONDecodeError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if self.file.exists() and code.startswith(
                ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY")
            ):
                raise unwritable(self.file, error) from error
            raise DamagedArchive.at(self.file, error) from error


@dataclass(frozen=True, eq=False)
class Directory:
    """Threads may share it. Its answers can be newer than `filed` and `live`."""

    filed: Filed
    live: Selection
    _database: Database

    @classmethod
    def current(cls, store: Store, cache: Cache, before: Directory | None = None) -> Directory:
        """Brought up to date with the archive. If nothing has changed, it is `before` itself."""
        if before and before._database.in_place() and _is_current(store, before.filed):
            return before
        store.require()
        with cache.lock("pages"):
            database = before._database if before and before._database.in_place() else None
            database = database or next(map(Database, files_in(cache)), None)
            filed = database and database.filed()
            if not (database and filed and _is_current(store, filed)):
                from .filing import bring_up_to_date

                file = store.consistently(partial(bring_up_to_date, store, cache, database))
                database = database if database and database.file == file else Database(file)
                filed = database.filed()
            if not filed:
                raise DamagedArchive.at(database.file, "it was emptied")
            flags = np.ones(filed.rows, np.bool_)
            flags[_numbers(database, "SELECT group_concat(row) FROM gone")] = False
            erase_outdated(cache, filed.token, flags)
            return cls(filed, Selection(flags), database)

    @property
    def columns(self) -> list[str]:
        return sorted({"document", *self.filed.columns})

    def ask(self, question: str, *values: object) -> list[Any]:
        """In SQL, of the tables that `filing` makes."""
        return self._database.ask(question, *values)

    def entries(self, rows: Collection[int]) -> dict[int, Entry]:
        """For those of the rows that still have a page."""
        found = self._database.ask(f"SELECT row, entry FROM pages WHERE row {AMONG}", list(rows))
        return self._parsed(found)

    def latest(self) -> dict[int, Entry]:
        """The last page's."""
        question = "SELECT row, entry FROM pages WHERE row < ? ORDER BY row DESC LIMIT 1"
        return self._parsed(self._database.ask(question, self.filed.rows))

    def later(self) -> Directory | None:
        """Without the pages that have gone since, if any have."""
        ((gone,),) = self._database.ask("SELECT coalesce(max(number), 0) FROM gone")
        if gone == self.filed.gone:
            return None
        later = replace(self, filed=replace(self.filed, gone=gone))
        return replace(later, live=self.live.without(later.gone_since(self.filed.gone)))

    def find(self, page: str) -> tuple[int, Entry] | None:
        found = self._database.ask(f"SELECT row, entry FROM pages WHERE id {AMONG}", [page])
        return next(iter(self._parsed(found).items()), None)

    def readings(self, start: int, stop: int | None = None) -> dict[str, int]:
        """With their rows, for a range of those."""
        question = (
            "SELECT json_extract(entry, '$.reading'), row FROM pages WHERE row BETWEEN ? AND ?"
        )
        last = (self.filed.rows if stop is None else stop) - 1
        return dict(self._database.ask(question, start, last))

    def drawn(self, count: int) -> list[str]:
        """The first readings in the order of drawing."""
        question = """
            SELECT DISTINCT draw, reading FROM sightings CROSS JOIN pages USING (id)
            WHERE reading = json_extract(entry, '$.reading') AND row < ?
            ORDER BY draw, reading LIMIT ?"""
        return [reading for _, reading in self.ask(question, self.filed.rows, count)]

    def by_source(self) -> Rows:
        order = "json_extract(entry, '$.source'), json_extract(entry, '$.page')"
        return np.array(
            self._database.ask(f"SELECT row FROM pages ORDER BY {order}"), np.int64
        ).ravel()

    def shuffled(self) -> Rows:
        """By id, which is a hash: at random, and yet the same in whatever order pages came."""
        question = "SELECT group_concat(row) FROM (SELECT row FROM pages ORDER BY id)"
        return _numbers(self._database, question)

    def amounts(self, rows: Rows) -> Rows:
        """Of ink. 0 for a page that has gone."""
        found = dict(self.ask(f"SELECT row, ink FROM pages WHERE row {AMONG}", rows.tolist()))
        return np.array([found.get(row, 0) for row in rows.tolist()], np.int64)

    def gone_since(self, count: int) -> Rows:
        question = "SELECT group_concat(row) FROM gone WHERE number > ? AND number <= ?"
        return _numbers(self._database, question, count, self.filed.gone)

    def values(self, column: str) -> list[str]:
        """In their plain spelling, as `having` takes them."""
        question = """
            WITH RECURSIVE next(value) AS (
                SELECT min(value) FROM facets WHERE name = ?1 UNION ALL
                SELECT (SELECT min(value) FROM facets WHERE name = ?1 AND value > next.value)
                FROM next WHERE value IS NOT NULL
            ) SELECT value FROM next WHERE value IS NOT NULL"""
        return [value for (value,) in self._database.ask(question, column)]

    def having(self, column: str, values: Collection[str] | None = None) -> Rows:
        """The rows with one of these values, or with any."""
        question = "SELECT group_concat(row) FROM facets WHERE name = ? AND row < ?"
        if values is None:
            return _numbers(self._database, question, column, self.filed.rows)
        question += f" AND value {AMONG}"
        return _numbers(self._database, question, column, self.filed.rows, list(values))

    def counts(self, enough_ink: int) -> dict[str, int]:
        """As a catalogue gives them."""
        counts = self._database.ask(
            "SELECT result, count(*) FROM unindexed GROUP BY result UNION ALL "
            "SELECT 'too_little_ink', count(*) FROM pages WHERE ink < ?",
            enough_ink,
        )
        return {"indexed": self.live.count, "skipped": 0, "failed": 0, "removed": 0} | dict(counts)

    def _parsed(self, found: list[tuple[int, str]]) -> dict[int, Entry]:
        with self._database.explained():
            return {row: json.loads(entry) for row, entry in found}


def files_in(cache: Cache) -> list[Path]:
    """One at most. A name is never used again, since readers of the old would take its journal."""
    return list(cache.folder.glob("pages-*.sqlite"))


def continues(store: Store, filed: Filed) -> bool:
    """False if the archive was replaced, as by a backup."""
    marks = filed.bookmarks.items()
    return all(getattr(store, table).signature(at) == mark for table, (at, mark, _) in marks)


def _is_current(store: Store, filed: Filed) -> bool:
    marks = filed.bookmarks.items()
    return all(getattr(store, table).ends_at(at, mark) for table, (at, mark, _) in marks)


def _numbers(database: Database, question: str, *values: object) -> Rows:
    ((text,),) = database.ask(question, *values)
    return np.fromstring(text or "", np.int64, sep=",")
