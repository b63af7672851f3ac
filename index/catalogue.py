"""Which pages exist, where they came from and what became of them: the `sources` table."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.outcomes import Outcome
from .shards import write_shard
from .table import Table

SCHEMA = pa.schema(
    {
        "sequence": pa.int64(),
        "source": pa.string(),
        "size": pa.int64(),
        "modified": pa.int64(),
        "digest": pa.string(),
        "pages": pa.int32(),
        "page": pa.int32(),
        "id": pa.string(),
        "result": pa.string(),
        "reason": pa.string(),
        "ink": pa.int32(),
        "passing": pa.bool_(),
    }
)


@dataclass(frozen=True, slots=True)
class Sighting:
    """One page seen at one source. A file that could not be read has no digest and no id."""

    source: str
    size: int
    modified: int
    digest: str | None
    pages: int
    page: int
    id: str | None
    outcome: Outcome


def record(table: Table, sightings: Sequence[Sighting]) -> None:
    """Commit sightings. Their sequence is the table's version, so no clock decides the latest."""
    flat = [asdict(sighting) | asdict(sighting.outcome) for sighting in sightings]
    while flat:
        sequence = {"sequence": table.refresh() + 1}
        rows = pa.Table.from_pylist([row | sequence for row in flat], SCHEMA)
        if table.commit([write_shard(table.folder, rows)]):
            return


class Catalogue:
    """The sightings that still hold, newest first."""

    def __init__(self, table: Table) -> None:
        self.version = table.refresh()
        history = pa.concat_tables([SCHEMA.empty_table(), *(s.read() for s in table.shards())])
        self.rows = _current(history)

    def having(self, result: str) -> pa.Table:
        return self.rows.filter(pc.equal(self.rows["result"], result))

    def pages(self, result: str) -> pa.Table:
        """One row a page. Failures stay apart by source, since each file needs mending."""
        rows = self.having(result)
        return rows if result == "failed" else _first_of_each(rows, ["id"])

    def indexed(self) -> list[str]:
        ids: list[str] = self.having("indexed")["id"].unique().to_pylist()
        return ids

    def outcomes(self) -> dict[str, Outcome]:
        """By id, the pages that need not be read again. Failures may lie in one source."""
        rows = self.rows.filter(pc.not_equal(self.rows["result"], "failed"))
        return {
            page: Outcome(*outcome)
            for page, *outcome in columns(rows, "id", "result", "reason", "ink")
        }

    def settled(self, retry_failed: bool) -> set[tuple[str, int, int]]:
        """The (source, size, modified) of files in which every page has its outcome."""
        rows = self.rows
        again = pc.equal(rows["result"], "failed") if retry_failed else rows["passing"]
        keys = ["source", "size", "modified"]
        done = rows.filter(pc.invert(pc.is_in(rows["source"], rows["source"].filter(again))))
        counted = done.group_by([*keys, "pages"]).aggregate([([], "count_all")])
        return set(columns(counted.filter(pc.equal(counted["pages"], counted["count_all"])), *keys))


def columns(rows: pa.Table, *names: str) -> Iterable[tuple[Any, ...]]:
    return zip(*(rows[name].to_pylist() for name in names), strict=True)


def _current(history: pa.Table) -> pa.Table:
    """A source shows the content last read from it. A failure to read it erases nothing."""
    history = history.sort_by([("sequence", "descending"), ("source", "ascending")])
    latest = _first_of_each(history, ["source"])
    unread = latest.filter(pc.is_null(latest["digest"]))
    read = history.filter(pc.is_valid(history["digest"]))
    contents = _first_of_each(read, ["source"])
    content = contents["digest"].take(pc.index_in(read["source"], contents["source"]))
    read = read.filter(pc.equal(read["digest"], content))
    return pa.concat_tables([unread, _first_of_each(read, ["source", "page"])])


def _first_of_each(rows: pa.Table, keys: list[str]) -> pa.Table:
    # Hashing by NumPy spares `status` the import of Arrow's query engine.
    codes = np.zeros(len(rows), np.int64)
    for key in keys:
        values = rows[key].combine_chunks().dictionary_encode()
        codes = codes * len(values.dictionary) + values.indices.to_numpy()
    return rows.take(np.sort(np.unique(codes, return_index=True)[1]))
