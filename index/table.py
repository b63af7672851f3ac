"""A Delta Lake table, used as the log of which shards count."""

import time
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable
from deltalake.exceptions import CommitFailedError, TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction

from .shards import Shard


class Table:
    """The table as of the last `refresh`. Until its first commit it is empty, at version 0."""

    def __init__(self, folder: Path, partition: str | None = None) -> None:
        self.folder = folder
        self._partition = partition
        self._log: DeltaTable | None = None

    def refresh(self) -> int:
        """Catch up with other processes, and return the version."""
        if self._log is not None:
            self._log.update_incremental()
        elif (self.folder / "_delta_log").exists():
            try:
                self._log = DeltaTable(self.folder)
            except TableNotFoundError:
                return 0
        return self._log.version() if self._log else 0

    def shards(self) -> list[Shard]:
        if self._log is None:
            return []
        files = pa.table(self._log.get_add_actions()).select(["path", "size_bytes"]).to_pydict()
        return [Shard(self.folder, *file) for file in zip(*files.values(), strict=True)]

    def commit(self, added: Sequence[Shard], removed: Sequence[Shard] = ()) -> bool:
        """Make the next version, unless someone else has: then nothing changes, and it is False."""
        if self._log is None:
            self._log = self._create(added[0])
            if self._log.version() != 0:
                return False
        now = time.time_ns() // 10**6
        actions: list[AddAction | RemoveAction] = [
            *(AddAction(s.name, s.size, self._values(s), now, True, "{}") for s in added),
            *(RemoveAction(s.name, True, now, s.size, self._values(s)) for s in removed),
        ]
        try:
            self._log.create_write_transaction(
                actions,
                "append",
                self._log.schema(),
                self._partition and [self._partition],
                commit_properties=CommitProperties(max_commit_retries=0),
            )
        except CommitFailedError:
            tried = self._log.version()
            if self.refresh() == tried:
                raise
            return False
        self.refresh()
        return True

    def append(self, shards: Sequence[Shard]) -> None:
        self.refresh()
        while shards and not self.commit(shards):
            self.refresh()

    def _create(self, first: Shard) -> DeltaTable:
        schema = first.read().schema
        if self._partition:
            schema = schema.append(pa.field(self._partition, pa.string()))
        return DeltaTable.create(self.folder, schema, "ignore", partition_by=self._partition)

    def _values(self, shard: Shard) -> dict[str, str | None]:
        return {self._partition: partition_of(shard)} if self._partition else {}


def partition_of(shard: Shard) -> str:
    return shard.name.partition("/")[0].partition("=")[2]
