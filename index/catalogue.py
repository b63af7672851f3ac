"""Which pages exist, where they came from and what became of them: the `sources` table.

A row with a source is a sighting: one page of that file, and its outcome. A row without one is a
mark on a page wherever it was seen: it is `removed`, or it has `failed` and must be read again.
"""

import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.outcomes import Outcome
from .journal import Journal, columns, first_of_each, groups
from .shards import among
from .store import Store

SCHEMA = pa.schema(
    {
        "sequence": pa.int64(),
        "source": pa.string(),
        "time": pa.int64(),
        "stamp": pa.string(),
        "digest": pa.string(),
        "pages": pa.int32(),
        "page": pa.int32(),
        "id": pa.string(),
        "reading": pa.string(),
        "result": pa.string(),
        "reason": pa.string(),
        "ink": pa.int32(),
        "passing": pa.bool_(),
        "document": pa.string(),
        "position": pa.int32(),
        "label": pa.string(),
        "link": pa.string(),
    }
)

Sighting = dict[str, Any]
"""A row of the table."""

MOVED = "moved"
"""The result that ends a source whose pages were found, or replaced, at another."""


class Catalogue:
    """`rows` are the sightings that hold as of the last `refresh`, newest first."""

    def __init__(self, store: Store) -> None:
        self._store, self._journal = store, Journal(store.sources, SCHEMA)
        self.rows = self._standing = self.marks = SCHEMA.empty_table()
        self.refresh()

    def refresh(self) -> "Catalogue":
        news = self._store.consistently(self._journal.news)
        if len(news):
            marks, seen = marks_and_sightings(news)
            self.marks = first_of_each(pa.concat_tables([marks, self.marks]), "id")
            touched = pc.is_in(self._standing["source"], news["source"])
            history = [seen, self._standing.filter(touched)]
            parts = [standing(pa.concat_tables(history)), self._standing.filter(pc.invert(touched))]
            self._standing = pa.concat_tables(parts).combine_chunks()
            self.rows = marked(self._standing, self.marks)
        return self

    def history(self) -> pa.Table:
        """Every row, newest first."""
        return self._store.consistently(Journal(self._store.sources, SCHEMA).news)

    def end(self, sources: Iterable[str]) -> None:
        self.record(map(ending, sources))

    def record(self, sightings: Iterable[Mapping[str, Any]]) -> None:
        record(self._store, sightings)

    def mark(self, ids: Iterable[str], outcome: Outcome) -> None:
        self.record({"id": page} | outcome.fields() for page in ids)

    def at(self, sources: Collection[str]) -> pa.Table:
        return self.rows.filter(among(self.rows["source"], sources))

    def having(self, result: str) -> pa.Table:
        return having(self.rows, result)

    def pages(self, result: str) -> pa.Table:
        return pages_in(self.rows, result)

    def readings(self) -> list[str]:
        """The ids under which the indexed pages have their ink, PDFs and vectors."""
        ids: list[str] = self.having("indexed")["reading"].unique().to_pylist()
        return ids

    def removed(self) -> set[str]:
        return set(having(self.marks, "removed")["id"].to_pylist())

    def outcomes(self) -> dict[str, Outcome]:
        """By reading, the pages that need not be read again. Failures may lie in one source."""
        rows = self.rows.filter(among(self.rows["result"], ["indexed", "skipped"]))
        return {
            reading: Outcome(*outcome)
            for reading, *outcome in columns(rows, "reading", "result", "reason", "ink")
        }


def record(store: Store, events: Iterable[Mapping[str, Any]]) -> None:
    now = {"time": int(time.time())}
    Journal(store.sources, SCHEMA).write([{**event, **now} for event in events])


def ending(source: str) -> Sighting:
    return {
        "source": source,
        "result": MOVED,
        "digest": "",
        "pages": 1,
        "page": 1,
        "passing": False,
    }


def having(rows: pa.Table, result: str) -> pa.Table:
    return rows.filter(pc.equal(rows["result"], result))


def pages_in(rows: pa.Table, result: str) -> pa.Table:
    """One row a page. Failures stay apart by source, since each file needs mending."""
    rows = having(rows, result)
    if result == "failed":
        return rows
    # A copy without its region file must not undo the regions.
    whole = pc.equal(rows["reading"], rows["id"])
    return first_of_each(rows.take(pc.sort_indices(whole)), "id")


def marks_and_sightings(events: pa.Table) -> tuple[pa.Table, pa.Table]:
    is_mark = pc.is_null(events["source"])
    return events.filter(is_mark), events.filter(pc.invert(is_mark))


def settled(rows: pa.Table, retry_failed: bool) -> pa.Table:
    """A row for each file in whose latest version every page has its outcome."""
    again = pc.equal(rows["result"], "failed") if retry_failed else rows["passing"]
    rows = rows.filter(pc.invert(pc.is_in(rows["source"], rows["source"].filter(again))))
    codes = groups(rows, "source", "stamp")
    _, first, counts = np.unique(codes, return_index=True, return_counts=True)
    latest = np.isin(first, np.unique(groups(rows, "source"), return_index=True)[1])
    return rows.take(first[latest & (counts == rows["pages"].to_numpy()[first])])


def standing(history: pa.Table) -> pa.Table:
    """A source shows the content last read from it. A failure to read it erases nothing."""
    latest = first_of_each(history, "source")
    unread = latest.filter(pc.is_null(latest["digest"]))
    read = history.filter(pc.is_valid(history["digest"]))
    _, first, source = np.unique(groups(read, "source"), return_index=True, return_inverse=True)
    content, sequence = groups(read, "digest"), read["sequence"].to_numpy()
    replaced_at, other = np.zeros(len(first), np.int64), content != content[first][source]
    np.maximum.at(replaced_at, source[other], sequence[other])
    read = read.filter(~other & (sequence >= replaced_at[source]))
    read = read.filter(pc.not_equal(read["result"], MOVED))
    return pa.concat_tables([unread, first_of_each(read, "source", "page")])


def marked(rows: pa.Table, marks: pa.Table) -> pa.Table:
    """A removal holds for later sightings too. A failure gives way to the next reading."""
    if not len(marks):
        return rows
    mark = marks.take(pc.index_in(rows["id"], marks["id"]))
    applies = pc.or_(
        pc.equal(mark["result"], "removed"), pc.greater(mark["sequence"], rows["sequence"])
    ).fill_null(False)
    for name in ("result", "reason", "passing"):
        values = pc.if_else(applies, mark[name], rows[name])
        rows = rows.set_column(rows.schema.get_field_index(name), name, values)
    return rows
