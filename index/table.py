"""A Delta Lake table, used as the log of which shards count."""

import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction

from ..ingest.errors import StorageFault
from ..ingest.places import Place
from .shards import Shard

type Change = tuple[Sequence[Shard], Sequence[Shard]]
"""Old shards, and those that take their place."""


class Table:
    """The table as of the last `refresh`. Until its first commit it is empty, at version 0."""

    def __init__(self, folder: Place, partition: str | None = None) -> None:
        self.folder = folder
        self._partition = partition
        self._log: DeltaTable | None = None
        self._seen = 0, 0
        self._only: tuple[tuple[int, int], str | None] = self._seen, None
        self._listed: tuple[int, list[Shard]] = (0, [])

    def refresh(self) -> int:
        """Catch up with other processes, and return the version."""
        if self._log is not None and self.ends_at(*self._seen):
            return self._seen[0]
        with self._using_log():
            if self._log is not None and self.signature(self._seen[0]) == self._seen[1]:
                self._log.update_incremental()
            else:
                self._log, self._listed = self._open(), (0, [])
        version = self._log.version() if self._log else 0
        self._seen = version, self.signature(version)
        return version

    def shards(self) -> list[Shard]:
        """Newest first."""
        if self._log is not None and self._log.version() != self._listed[0]:
            added = pa.table(self._log.get_add_actions())
            columns = (
                added[name].to_pylist() for name in ("modification_time", "path", "size_bytes")
            )
            files = sorted(zip(*columns, strict=True), reverse=True)
            shards = [Shard(self.folder, name, size, at / 1000) for at, name, size in files]
            self._listed = self._log.version(), shards
        return self._listed[1]

    def only_partition(self) -> str | None:
        """Of a table whose shards are all in one. It costs far less than listing them."""
        if self._log is None or not self._partition:
            return None
        if self._only[0] != self._seen:
            names = pa.table(self._log.get_add_actions())["path"]
            self._only = self._seen, _partition_in(names[0].as_py()) if len(names) else None
        return self._only[1]

    def ends_at(self, version: int, signature: int) -> bool:
        """Whether that is the latest version. It costs far less than reading the log."""
        with self._using_log():
            # Old entries are deleted after a checkpoint, so the first may be gone.
            if not version and (self.folder / "_delta_log" / "_last_checkpoint").exists():
                return False
            return not self._entry(version + 1).exists() and self.signature(version) == signature

    def signature(self, version: int) -> int:
        """Tells this version from one that a backup has since reached by other commits."""
        if not version:
            return 0
        with self._using_log(), suppress(FileNotFoundError), self._entry(version).open() as entry:
            # An entry begins with its time or with a shard's random name.
            return zlib.crc32(entry.read(1024))
        return -1

    def commit(self, added: Sequence[Shard], removed: Sequence[Shard] = ()) -> bool:
        """Make the next version, unless someone else has: then nothing changes, and it is False."""
        now = time.time_ns() // 10**6
        actions: list[AddAction | RemoveAction] = [
            *(AddAction(s.name, s.size, self._values(s), now, True, "{}") for s in added),
            *(RemoveAction(s.name, True, now, s.size, self._values(s)) for s in removed),
        ]
        tried = self._log.version() if self._log else 0
        with self._using_log():
            try:
                if self._log is None:
                    self._log, self._seen = self._create(added[0]), (0, 0)
                    if self._log.version() != 0:
                        return False
                self._log.create_write_transaction(
                    actions,
                    "append",
                    self._log.schema(),
                    self._partition and [self._partition],
                    commit_properties=CommitProperties(max_commit_retries=0),
                )
            except CommitFailedError:
                if self.refresh() == tried:
                    raise
                return False
        self.refresh()
        return True

    def append(self, shards: Sequence[Shard]) -> None:
        while shards:
            self.refresh()
            if self.commit(shards):
                return

    def replace(self, old: Sequence[Shard], new: Sequence[Shard]) -> bool:
        """False if someone else has replaced one of the old shards first."""
        return not self.replace_each([(old, new)])

    def replace_each(self, changes: Sequence[Change]) -> list[Change]:
        """In one commit. Returns those that were left out, since someone else came first."""
        while True:
            self.refresh()
            standing = set(self.shards())
            made = [change for change in changes if standing.issuperset(change[0])]
            old, new = ([shard for change in made for shard in change[side]] for side in (0, 1))
            if not made or self.commit(new, old):
                return [change for change in changes if not standing.issuperset(change[0])]

    def delete_files(self, hours: int, uncommitted: bool) -> int:
        """Delete shards that were replaced so long ago, and perhaps those never committed."""
        self.refresh()
        if self._log is None:
            return 0
        with self._using_log():
            # A real run adds to the log even when it finds nothing.
            return len(
                self._log.vacuum(hours, True, False, full=uncommitted)
                and self._log.vacuum(hours, False, False, full=uncommitted)
            )

    def _open(self) -> DeltaTable | None:
        if (self.folder / "_delta_log").exists():
            with suppress(TableNotFoundError):
                return DeltaTable(self.folder.delta_address, None, self.folder.delta_options())
        return None

    def _entry(self, version: int) -> Place:
        return self.folder / f"_delta_log/{version:020}.json"

    def _create(self, first: Shard) -> DeltaTable:
        schema = first.read().schema
        if self._partition:
            schema = schema.append(pa.field(self._partition, pa.string()))
        try:
            return DeltaTable.create(
                self.folder.delta_address,
                schema,
                "ignore",
                partition_by=self._partition,
                storage_options=self.folder.delta_options(),
            )
        except DeltaError:
            # Another command may have made it at the same moment.
            self.refresh()
            if self._log is None:
                raise
            return self._log

    def _values(self, shard: Shard) -> dict[str, str | None]:
        return {self._partition: partition_of(shard)} if self._partition else {}

    @contextmanager
    def _using_log(self) -> Iterator[None]:
        try:
            yield
        except (DeltaError, OSError) as error:
            cause = " ".join(str(error).split())
            raise StorageFault(
                f"{self.folder}: the commit log cannot be read or written ({cause}). "
                "What was committed before is kept. If this lasts, run `samehand check`."
            ) from error


def partition_of(shard: Shard) -> str:
    return _partition_in(shard.name)


def _partition_in(name: str) -> str:
    return name.partition("/")[0].partition("=")[2]
