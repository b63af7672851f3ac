"""Which pages exist, where they came from and what became of them: the `sources` table.

A row with a source is a sighting: one page of that file, and its outcome. A row without one is a
mark on a page wherever it was seen: it is `removed`, or it has `failed` and must be read again.
"""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.outcomes import Outcome
from .backlog import newest_first
from .journal import Journal
from .shards import among
from .store import Store
from .tabular import columns, first_of_each, firsts, groups, joined

# Plain strings would overflow at 2 GB a column, which is 30 million pages.
SCHEMA = pa.schema(
    {
        "sequence": pa.int64(),
        "source": pa.large_string(),
        "time": pa.int64(),
        "stamp": pa.large_string(),
        "digest": pa.large_string(),
        "pages": pa.int32(),
        "page": pa.int32(),
        "id": pa.large_string(),
        "reading": pa.large_string(),
        "result": pa.large_string(),
        "reason": pa.large_string(),
        "ink": pa.int32(),
        "passing": pa.bool_(),
        "document": pa.large_string(),
        "position": pa.int32(),
        "label": pa.large_string(),
        "link": pa.large_string(),
    }
)

type Sighting = dict[str, Any]
"""A row of the table."""

type Sieve = Callable[[pa.Table], pa.ChunkedArray]
"""Says of each row whether it is wanted."""

type Outcomes = Callable[[Collection[str]], dict[str, Outcome]]
"""By reading, those of these pages that need not be read again. Failures may lie in one source."""

MOVED = "moved"
"""The result that ends a source whose pages were found, or replaced, at another."""

UNINDEXED = "skipped", "failed", "removed"


class Catalogue:
    """It holds the whole table. `lookups.catalogue_of` gives one that need not."""

    def __init__(self, store: Store) -> None:
        self._store, self._journal = store, Journal(store.sources, SCHEMA)
        self._rows = self._standing = self._marks = SCHEMA.empty_table()
        self.refresh()

    @property
    def rows(self) -> pa.Table:
        """The sightings that hold as of the last `refresh`, newest first."""
        return self._rows

    @property
    def marks(self) -> pa.Table:
        """The latest on each page."""
        return self._marks

    def refresh(self) -> Catalogue:
        news = self._store.consistently(self._journal.news)
        if len(news):
            marks, news = marks_and_sightings(news)
            self._marks = first_of_each(pa.concat_tables([marks, self._marks]), "id")
            touched, older = pc.is_in(self._standing["source"], news["source"]), self._standing
            news = standing(pa.concat_tables([news, older.filter(touched)]))
            older = older.filter(pc.invert(touched)) if pc.any(touched).as_py() else older
            self._standing = joined(news, older)
            self._rows = marked(self._standing, self._marks)
        return self

    def history(self, sieve: Sieve | None = None) -> pa.Table:
        """The rows that were ever written, newest first. They are sifted a shard at a time."""

        def read() -> pa.Table:
            self._store.sources.refresh()
            shards = (shard.read().cast(SCHEMA) for shard in self._store.sources.shards())
            kept = (rows.filter(sieve(rows)) if sieve else rows for rows in shards)
            return newest_first(pa.concat_tables([SCHEMA.empty_table(), *kept]))

        return self._store.consistently(read)

    def end(self, sources: Iterable[str]) -> None:
        self.record(map(ending, sources))

    def record(self, sightings: Iterable[Mapping[str, Any]]) -> None:
        record(self._store, sightings)

    def mark(self, ids: Iterable[str], outcome: Outcome) -> None:
        self.record({"id": page} | outcome.fields() for page in ids)

    def where(self, **values: Collection[str]) -> pa.Table:
        """The sightings that have any of these values, by column."""
        return self.rows.filter(any_of(**values)(self.rows))

    def at(self, sources: Collection[str]) -> pa.Table:
        return self.where(source=sources)

    def documents_among(self, names: Collection[str]) -> set[str]:
        return set(self.where(document=names)["document"].unique().to_pylist())

    def having(self, result: str) -> pa.Table:
        return having(self.rows, result)

    def pages(self, result: str) -> pa.Table:
        return pages_in(self.rows, result)

    def readings(self) -> list[str]:
        """The ids under which the indexed pages have their ink, PDFs and vectors."""
        ids: list[str] = self.having("indexed")["reading"].unique().to_pylist()
        return ids

    def sample(self, count: int) -> list[str]:
        """Readings that include the first so many in the order of drawing."""
        return self.readings()

    def counts(self, enough_ink: int) -> dict[str, int]:
        """The pages by result, and the indexed ones with less ink than that."""
        amounts = self.pages("indexed")["ink"].to_numpy()
        counts = {name: len(self.pages(name)) for name in UNINDEXED}
        little = int(np.count_nonzero(amounts < enough_ink))
        return counts | {"indexed": len(amounts), "too_little_ink": little}

    def removed(self) -> set[str]:
        return set(having(self.marks, "removed")["id"].to_pylist())

    def outcomes(self) -> Outcomes:
        """They need not follow a later `refresh`."""
        known = outcomes_in(self.rows)
        return lambda readings: {page: known[page] for page in readings if page in known}


def any_of(**values: Collection[str]) -> Sieve:
    wanted = {name: pa.array(some, pa.large_string()) for name, some in values.items()}
    return lambda rows: reduce(pc.or_, (among(rows[name], some) for name, some in wanted.items()))


def outcomes_in(rows: pa.Table) -> dict[str, Outcome]:
    rows = rows.select(["reading", "result", "reason", "ink"])
    rows = rows.filter(among(rows["result"], ["indexed", "skipped"]))
    # Pages share far fewer outcomes than there are pages.
    outcome = cache(Outcome)
    return {
        reading: outcome(*fields)
        for part in rows.to_batches(2**16)
        for reading, *fields in columns(part, *rows.column_names)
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
    if not rows["id"].null_count:
        return first_of_each(rows.take(pc.sort_indices(whole)), "id")
    # A file that could not be opened has no id.
    unopened = pc.is_null(rows["id"])
    return joined(pages_in(rows.filter(pc.invert(unopened)), result), rows.filter(unopened))


def marks_and_sightings(events: pa.Table) -> tuple[pa.Table, pa.Table]:
    if not events["source"].null_count:
        return events[:0], events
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
    source, content = groups(history, "source"), groups(history, "digest")
    sequence, was_read = history["sequence"].to_numpy(), pc.is_valid(history["digest"]).to_numpy()
    latest = firsts(source)
    # Only numbers are sifted, since each copy of the rows costs as much memory as the catalogue.
    read = np.flatnonzero(was_read)
    _, first, own = np.unique(source[read], return_index=True, return_inverse=True)
    replaced_at, other = np.zeros(len(first), np.int64), content[read] != content[read[first]][own]
    np.maximum.at(replaced_at, own[other], sequence[read[other]])
    read = read[~other & (sequence[read] >= replaced_at[own])]
    read = read[pc.not_equal(history["result"], MOVED).to_numpy()[read]]
    newest = firsts(groups(history, "source", "page")[read])
    return history.take(np.concatenate([latest[~was_read[latest]], read[newest]]))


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
