"""Tables whose rows are events, numbered in the order of their commits. No clock decides it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .shards import write_shard
from .table import Table


class Journal:
    def __init__(
        self, table: Table, schema: pa.Schema, version: int = 0, shards: Sequence[str] = ()
    ) -> None:
        """`version` and the names of its `shards` say how far it has been read."""
        self._table, self._schema = table, schema
        self.version, self.shards = version, shards

    def write(self, events: Sequence[Mapping[str, Any]]) -> None:
        rows = pa.Table.from_pylist(list(events), _as_stored(self._schema))
        while len(rows):
            sequence = pa.repeat(self._table.refresh() + 1, len(rows))
            shard = write_shard(self._table.folder, rows.set_column(0, "sequence", sequence))
            if self._table.commit([shard]):
                return
            shard.place.delete()

    def news(self) -> pa.Table:
        """The events since the last call, newest first and then by the second column.

        Compaction brings up no old ones.
        """
        version = self._table.refresh()
        shards, read = self._table.shards(), set(self.shards)
        unread = (s.read().cast(self._schema) for s in shards if s.name not in read)
        new = (rows.filter(pc.greater(rows["sequence"], self.version)) for rows in unread)
        rows = pa.concat_tables([self._schema.empty_table(), *new])
        self.version, self.shards = version, [shard.name for shard in shards]
        return rows.sort_by([("sequence", "descending"), (self._schema.names[1], "ascending")])


def _as_stored(schema: pa.Schema) -> pa.Schema:
    return pa.schema(f.with_type(pa.string()) if f.type == pa.large_string() else f for f in schema)
