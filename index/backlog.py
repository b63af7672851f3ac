"""The events of a journal that a reader has not seen, in lots that fit in memory."""

from collections import Counter
from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from .table import Table

_LOT = 100_000


class Backlog:
    def __init__(self, table: Table, schema: pa.Schema, seen: int, read: Mapping[str, int]) -> None:
        """`seen` is the version that was read, and `read` the number of events in each shard."""
        self._schema, self._seen, self.version = schema, seen, table.refresh()
        self._unread = {
            shard: Counter(shard.read(["sequence"])["sequence"].to_pylist())
            for shard in table.shards()
            if shard.name not in read
        }
        self._commits = Counter[int]()
        for commits in self._unread.values():
            self._commits.update({at: count for at, count in commits.items() if at > seen})
        self.shards = {
            shard.name: self._unread[shard].total() if shard in self._unread else read[shard.name]
            for shard in table.shards()
        }
        self.continues = sum(self.shards.values()) - self._commits.total() == sum(read.values())
        """False if events that were read have gone, with a damaged shard."""

    def __iter__(self) -> Iterator[pa.Table]:
        """The oldest lot first. Within it, the order is that of `Journal.news`."""
        after, size, commits = self._seen, 0, sorted(self._commits)
        for commit in commits:
            size += self._commits[commit]
            if size >= _LOT or commit == commits[-1]:
                yield self._between(after, commit)
                after, size = commit, 0

    def _between(self, after: int, last: int) -> pa.Table:
        shards = (s for s, own in self._unread.items() if any(after < at <= last for at in own))
        events = pa.concat_tables(
            rows.filter(pc.and_(pc.greater(at := rows[0], after), pc.less_equal(at, last)))
            for rows in (shard.read().cast(self._schema) for shard in shards)
        )
        return newest_first(events)


def newest_first(events: pa.Table) -> pa.Table:
    return events.sort_by([("sequence", "descending"), (events.column_names[1], "ascending")])
