"""Bringing the directory up to date. The work is that of the new events, not of the archive."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.spelling import plain_spelling
from . import catalogue, metadata
from .cache import Cache
from .directory import AMONG, IN_DOCUMENT, Database, Entry, Filed, continues
from .entries import entries_of
from .journal import Journal, columns, first_of_each
from .store import Store

_SIGHTING = pa.schema(f for f in catalogue.SCHEMA if f.name not in ("time", "stamp", "pages"))
_MARK = pa.schema(map(catalogue.SCHEMA.field, ("id", "sequence", "result", "reason", "passing")))
_JOURNALS = {"sources": catalogue.SCHEMA, "metadata": metadata.SCHEMA}
_AT_ONCE = 20_000

_TABLES = f"""
    CREATE TABLE state (filed);
    CREATE TABLE sightings ({", ".join(_SIGHTING.names)});
    CREATE INDEX sightings_by_source ON sightings (source);
    CREATE INDEX sightings_by_id ON sightings (id);
    CREATE TABLE marks ({", ".join(_MARK.names)}, PRIMARY KEY (id)) WITHOUT ROWID;
    CREATE TABLE cells (id, name, value, PRIMARY KEY (id, name)) WITHOUT ROWID;
    CREATE TABLE pages (row INTEGER PRIMARY KEY, id UNIQUE, ink, entry);
    CREATE INDEX pages_by_ink ON pages (ink);
    CREATE TABLE facets (name, value, row, PRIMARY KEY (name, value, row)) WITHOUT ROWID;
    CREATE TABLE gone (number INTEGER PRIMARY KEY, row);
    CREATE TABLE unindexed (id, source, result);
    CREATE INDEX unindexed_by_id ON unindexed (id, source);
"""


def bring_up_to_date(store: Store, cache: Cache, found: Database | None) -> Path:
    """In one transaction, and in a new file if that one is of no use. The caller holds the lock."""
    token, filed = uuid.uuid4().hex, found.filed() if found else None
    if found and filed and continues(store, filed):
        database = Database(found.file)
    else:
        discard(cache)
        database, filed = Database(cache.folder / f"pages-{token}.sqlite"), None
    with closing(database.connection) as connection, database.explained():
        # Readers are shut out only once the changes outgrow this many kilobytes.
        connection.execute("PRAGMA cache_size = -131072")
        connection.executescript("BEGIN IMMEDIATE;" + ("" if filed else _TABLES))
        start = {table: [0, 0, []] for table in _JOURNALS}
        filed = _Filing(store, database, filed or Filed(token, 0, 0, [], start)).run()
        database.ask("REPLACE INTO state (rowid, filed) VALUES (1, ?)", json.dumps(asdict(filed)))
        connection.commit()
    return database.file


def discard(cache: Cache) -> None:
    for file in cache.folder.glob("pages-*"):
        file.unlink(missing_ok=True)


class _Filing:
    def __init__(self, store: Store, database: Database, filed: Filed) -> None:
        self._store, self._filed, self._rows = store, filed, filed.rows
        self._ask, self._connection = database.ask, database.connection

    def run(self) -> Filed:
        bookmarks = {}
        news: dict[str, pa.Table] = {}
        for name, schema in _JOURNALS.items():
            table, (version, _, shards) = getattr(self._store, name), self._filed.bookmarks[name]
            journal = Journal(table, schema, version, shards)
            news[name] = self._store.consistently(journal.news)
            bookmarks[name] = [journal.version, table.signature(journal.version), journal.shards]
        names = sorted({*self._filed.columns, *news["metadata"]["name"].unique().to_pylist()})
        touched = [*self._note_sightings(news.pop("sources")), self._note_cells(news["metadata"])]
        ids = pa.chunked_array([some.combine_chunks() for some in touched]).drop_null().unique()
        for start in range(0, len(ids), _AT_ONCE):
            self._enter(ids[start : start + _AT_ONCE].to_pylist())
        ((gone,),) = self._ask("SELECT coalesce(max(number), 0) FROM gone")
        return replace(self._filed, rows=self._rows, gone=gone, columns=names, bookmarks=bookmarks)

    def _note_sightings(self, news: pa.Table) -> list[pa.ChunkedArray]:
        """Returns the ids that they bear on."""
        marks, seen = catalogue.marks_and_sightings(news)
        self._insert("marks", _values(first_of_each(marks, "id"), _MARK))
        sources, seen = seen["source"].unique().to_pylist(), seen.select(_SIGHTING.names)
        before = self._select("sightings", _SIGHTING, "source", sources)
        self._ask(f"DELETE FROM sightings WHERE source {AMONG}", sources)
        self._ask(f"DELETE FROM unindexed WHERE id IS NULL AND source {AMONG}", sources)
        after = catalogue.standing(pa.concat_tables([seen, before]))
        self._insert("sightings", _values(after, _SIGHTING))
        self._insert("unindexed", columns(after.filter(pc.is_null(after["id"])), *_UNINDEXED))
        return [after["id"][::-1], before["id"], marks["id"]]

    def _note_cells(self, news: pa.Table) -> pa.ChunkedArray:
        self._insert("cells", _values(news[::-1], pa.schema(list(metadata.SCHEMA)[1:])))
        return news["id"]

    def _enter(self, ids: list[str]) -> None:
        marks = self._select("marks", _MARK, "id", ids)
        seen = catalogue.marked(self._select("sightings", _SIGHTING, "id", ids), marks)
        self._ask(f"DELETE FROM unindexed WHERE id {AMONG}", ids)
        for result in ("skipped", "failed", "removed"):
            self._insert("unindexed", columns(catalogue.pages_in(seen, result), *_UNINDEXED))
        cells: dict[str, metadata.Cells] = defaultdict(dict)
        for page, name, value in self._ask(
            f"SELECT * FROM cells WHERE value != '' AND id {AMONG}", ids
        ):
            cells[page][name] = value
        self._replace(ids, {entry["id"]: entry for entry in entries_of(seen, cells)})

    def _replace(self, ids: list[str], entries: dict[str, Entry]) -> None:
        """A page keeps its row for as long as it keeps its reading."""
        kept, gone, facets = {}, [], list[tuple[str, str, int]]()
        for row, text in self._ask(f"SELECT row, entry FROM pages WHERE id {AMONG}", ids):
            old = json.loads(text)
            facets += _facets(old, row)
            if old["reading"] == entries.get(old["id"], {}).get("reading"):
                kept[old["id"]] = row
            else:
                gone.append((None, row))
        self._connection.executemany(
            "DELETE FROM facets WHERE name = ? AND value = ? AND row = ?", facets
        )
        self._ask(f"DELETE FROM pages WHERE id {AMONG}", ids)
        self._insert("gone", gone)
        new = [page for page in ids if page in entries and page not in kept]
        rows = kept | {page: row for row, page in enumerate(new, self._rows)}
        self._rows += len(new)
        self._insert(
            "pages",
            ((row, i, entries[i]["ink"], json.dumps(entries[i])) for i, row in rows.items()),
        )
        self._insert("facets", (f for i, row in rows.items() for f in _facets(entries[i], row)))

    def _select(self, table: str, schema: pa.Schema, key: str, keys: list[str]) -> pa.Table:
        """Newest first, as a journal gives them."""
        rows = self._ask(f"SELECT * FROM {table} WHERE {key} {AMONG}", keys)
        if not rows:
            return schema.empty_table()
        found = pa.table(list(zip(*rows, strict=True)), schema.names).cast(schema)
        return found.sort_by([("sequence", "descending"), (schema.names[1], "ascending")])

    def _insert(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        blanks = ",".join("?" * len(self._ask(f"PRAGMA table_info({table})")))
        self._connection.executemany(f"REPLACE INTO {table} VALUES ({blanks})", rows)


_UNINDEXED = "id", "source", "result"


def _values(rows: pa.Table, schema: pa.Schema) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(rows), _AT_ONCE):
        yield from columns(rows.slice(start, _AT_ONCE), *schema.names)


def _facets(entry: Entry, row: int) -> Iterator[tuple[str, str, int]]:
    yield from ((IN_DOCUMENT, document, row) for document in entry["documents"])
    for name, value in (entry["metadata"] | {"document": entry["document"]}).items():
        if plain := plain_spelling(value):
            yield name, plain, row
