"""Parquet shards: written once under a name of their own, by any process."""

import uuid
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..ingest.errors import DamagedArchive
from ..ingest.places import Place

# One page can then be read without the rest of its shard.
_ROW_GROUP_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Shard:
    table: Place
    name: str
    """The path within the table's folder."""
    size: int
    committed: float = field(default=0, compare=False)
    """In seconds since 1970."""

    @property
    def place(self) -> Place:
        return self.table / self.name

    def read(
        self, columns: Sequence[str] | None = None, ids: Collection[str] | None = None
    ) -> pa.Table:
        """Whole rows are verified by the checksum in the name, and columns by Parquet's own."""
        try:
            if columns:
                with self.place.open() as file:
                    rows = _parse(file, columns).select(columns)
            elif self.holds(content := self.place.read()):
                rows = _parse(pa.BufferReader(content), None)
            else:
                raise ValueError("it fails its checksum")
        except (OSError, KeyError, ValueError, pa.ArrowException) as error:
            raise DamagedArchive.at(self.place, error) from error
        return rows if ids is None else rows.filter(among(rows["id"], ids))

    def holds(self, content: bytes) -> bool:
        return self.name.endswith(_suffix(content))


def _suffix(content: bytes | memoryview) -> str:
    return f"-{zlib.crc32(content):08x}.parquet"


def _parse(file: pa.NativeFile, columns: Sequence[str] | None) -> pa.Table:
    return pq.ParquetFile(file, page_checksum_verification=True).read(columns, use_threads=False)


def among(column: pa.ChunkedArray, values: Collection[str]) -> pa.ChunkedArray:
    return pc.is_in(column, pa.array(values, column.type), skip_nulls=True)


def write_shard(table: Place, rows: pa.Table, partition: str = "") -> Shard:
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows,
        sink,
        row_group_size=max(len(rows) * _ROW_GROUP_BYTES // max(rows.nbytes, 1), 1),
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    content = memoryview(sink.getvalue())
    name = f"{partition}/{uuid.uuid4().hex}{_suffix(content)}".lstrip("/")
    shard = Shard(table, name, len(content))
    shard.place.write(content)
    return shard


type Part = tuple[Shard, list[str]]
"""Some of a shard's rows, by id."""


def locate(shards: Iterable[Shard], ids: Iterable[str]) -> Iterator[Part]:
    """Where each of these ids has a row. Rows of one id are alike, so the first serves."""
    wanted = set(ids)
    for shard in shards:
        if not wanted:
            return
        if here := wanted.intersection(ids_in(shard)):
            wanted -= here
            yield shard, sorted(here)


def ids_in(shard: Shard) -> list[str]:
    ids: list[str] = shard.read(["id"])["id"].to_pylist()
    return ids
