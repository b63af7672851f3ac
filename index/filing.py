"""Bringing the directory up to date. The work is that of the new events, not of the archive."""

import json
import os
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.spelling import plain_spelling
from . import catalogue, metadata
from .backlog import Backlog, newest_first
from .cache import Cache
from .directory import AMONG, IN_DOCUMENT, Database, Entry, Filed, continues
from .entries import entries_of
from .store import Store
from .tabular import columns, first_of_each

MARK = pa.schema(map(catalogue.SCHEMA.field, ("id", "sequence", "result", "reason", "passing")))
_CELL = pa.schema(list(metadata.SCHEMA)[1:])
_UNINDEXED = "id", "source", "result"
_JOURNALS = {"sources": catalogue.SCHEMA, "metadata": metadata.SCHEMA}
_AT_ONCE = 20_000

_TABLES = f"""
    CREATE TABLE state (filed);
    CREATE TABLE sightings ({", ".join(catalogue.SCHEMA.names)}, draw);
    CREATE INDEX sightings_by_source ON sightings (source);
    CREATE INDEX sightings_by_id ON sightings (id);
    CREATE INDEX sightings_by_draw ON sightings (draw);
    CREATE INDEX sightings_by_document ON sightings (document) WHERE document != source;
    CREATE INDEX sightings_by_link ON sightings (link) WHERE link != '';
    CREATE TABLE folders (folder PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE marks ({", ".join(MARK.names)}, PRIMARY KEY (id)) WITHOUT ROWID;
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
    filed = found.filed() if found and found.in_place() else None
    backlogs = _backlogs(store, filed) if filed and continues(store, filed) else {}
    if found and filed and backlogs and all(backlog.continues for backlog in backlogs.values()):
        database, tables = Database(found.file), ""
    else:
        discard(cache)
        filed = Filed(uuid.uuid4().hex, 0, 0, [], {table: [0, 0, {}] for table in _JOURNALS})
        backlogs = _backlogs(store, filed)
        database, tables = Database(cache.folder / f"pages-{filed.token}.sqlite"), _TABLES
    bookmarks = {
        name: [backlog.version, getattr(store, name).signature(backlog.version), backlog.shards]
        for name, backlog in backlogs.items()
    }
    with closing(database.connection) as connection, database.explained():
        # Readers are shut out only once the changes outgrow this many kilobytes.
        connection.execute("PRAGMA cache_size = -131072")
        connection.executescript("BEGIN IMMEDIATE;" + tables)
        filed = replace(_Filing(database, filed).run(**backlogs), bookmarks=bookmarks)
        database.ask("REPLACE INTO state (rowid, filed) VALUES (1, ?)", json.dumps(asdict(filed)))
        connection.commit()
    return database.file


def _backlogs(store: Store, filed: Filed) -> dict[str, Backlog]:
    return {
        name: Backlog(getattr(store, name), _JOURNALS[name], version, shards)
        for name, (version, _, shards) in filed.bookmarks.items()
    }


def sightings(ask: Callable[..., list[Any]], condition: str, *values: object) -> pa.Table:
    """With their marks, newest first."""
    rows = select(ask, "sightings", catalogue.SCHEMA, condition, *values)
    if not len(rows):
        return rows
    ids = rows["id"].unique().to_pylist()
    return catalogue.marked(rows, select(ask, "marks", MARK, f"id {AMONG}", ids))


def select(
    ask: Callable[..., list[Any]], table: str, schema: pa.Schema, condition: str, *values: object
) -> pa.Table:
    if not (
        rows := ask(f"SELECT {', '.join(schema.names)} FROM {table} WHERE {condition}", *values)
    ):
        return schema.empty_table()
    # SQLite has numbers for truth values.
    kinds = (pa.int8() if kind == pa.bool_() else kind for kind in schema.types)
    found = list(map(pa.array, zip(*rows, strict=True), kinds, strict=True))
    return newest_first(pa.table(found, schema.names).cast(schema))


def cells_of(ask: Callable[..., list[Any]], ids: list[str]) -> dict[str, metadata.Cells]:
    cells: dict[str, metadata.Cells] = defaultdict(dict)
    for page, name, value in ask(f"SELECT * FROM cells WHERE value != '' AND id {AMONG}", ids):
        cells[page][name] = value
    return dict(cells)


def draw(reading: str | None) -> int | None:
    """Its place in the order of drawing, by which it is also looked up."""
    return zlib.crc32(reading.encode()) if reading else None


def discard(cache: Cache) -> None:
    for file in cache.folder.glob("pages-*"):
        file.unlink(missing_ok=True)


class _Filing:
    def __init__(self, database: Database, filed: Filed) -> None:
        self._filed, self._rows = filed, filed.rows
        self._ask, self._connection = database.ask, database.connection

    def run(self, sources: Backlog, metadata: Backlog) -> Filed:
        names = set(self._filed.columns)
        for news in metadata:
            names.update(news["name"].unique().to_pylist())
            self._enter_all(self._note_cells(news))
        for news in sources:
            self._enter_all(self._note_sightings(news))
        ((gone,),) = self._ask("SELECT coalesce(max(number), 0) FROM gone")
        return replace(self._filed, rows=self._rows, gone=gone, columns=sorted(names))

    def _note_sightings(self, news: pa.Table) -> list[str]:
        """Returns the ids that they bear on."""
        marks, seen = catalogue.marks_and_sightings(news)
        self._insert("marks", _values(first_of_each(marks, "id"), MARK))
        sources = seen["source"].unique().to_pylist()
        before = select(self._ask, "sightings", catalogue.SCHEMA, f"source {AMONG}", sources)
        self._ask(f"DELETE FROM sightings WHERE source {AMONG}", before["source"].to_pylist())
        self._ask(f"DELETE FROM unindexed WHERE id IS NULL AND source {AMONG}", sources)
        after = catalogue.standing(pa.concat_tables([seen, before]))
        draws = pa.array(map(draw, after["reading"].to_pylist()), pa.int64())
        drawn = after.append_column("draw", draws)
        self._insert("sightings", _values(drawn, drawn.schema))
        self._insert("folders", zip(set(map(os.path.dirname, sources)), strict=True))
        self._insert("unindexed", columns(after.filter(pc.is_null(after["id"])), *_UNINDEXED))
        touched = after["id"][::-1], before["id"], marks["id"]
        ids = pa.chunked_array([some.combine_chunks() for some in touched]).drop_null().unique()
        return list(ids.to_pylist())

    def _note_cells(self, news: pa.Table) -> list[str]:
        """Returns the ids of those pages that have an entry already."""
        # In the table's own order, which is far quicker. A page's latest value stays last.
        self._insert("cells", _values(news[::-1].sort_by("id"), _CELL))
        ids = news["id"].unique().to_pylist() if self._rows else []
        return [page for (page,) in self._ask(f"SELECT id FROM pages WHERE id {AMONG}", ids)]

    def _enter_all(self, ids: list[str]) -> None:
        for start in range(0, len(ids), _AT_ONCE):
            self._enter(ids[start : start + _AT_ONCE])

    def _enter(self, ids: list[str]) -> None:
        seen = sightings(self._ask, f"id {AMONG}", ids)
        self._ask(f"DELETE FROM unindexed WHERE id {AMONG}", ids)
        for result in catalogue.UNINDEXED:
            self._insert("unindexed", columns(catalogue.pages_in(seen, result), *_UNINDEXED))
        cells = cells_of(self._ask, ids)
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
        self._ask(f"DELETE FROM pages WHERE row {AMONG}", [row for _, row in gone])
        self._insert("gone", gone)
        new = [page for page in ids if page in entries and page not in kept]
        rows = kept | {page: row for row, page in enumerate(new, self._rows)}
        self._rows += len(new)
        self._insert(
            "pages",
            ((row, i, entries[i]["ink"], json.dumps(entries[i])) for i, row in rows.items()),
        )
        self._insert("facets", (f for i, row in rows.items() for f in _facets(entries[i], row)))

    def _insert(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        blanks = ",".join("?" * len(self._ask(f"PRAGMA table_info({table})")))
        self._connection.executemany(f"REPLACE INTO {table} VALUES ({blanks})", rows)


def _values(rows: pa.Table, schema: pa.Schema) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(rows), _AT_ONCE):
        yield from columns(rows.slice(start, _AT_ONCE), *schema.names)


def _facets(entry: Entry, row: int) -> Iterator[tuple[str, str, int]]:
    yield from ((IN_DOCUMENT, document, row) for document in entry["documents"])
    for name, value in (entry["metadata"] | {"document": entry["document"]}).items():
        if plain := plain_spelling(value):
            yield name, plain, row
