"""Parquet shards: written once under a name of their own, by any process."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .files import damaged, write_durably


@dataclass(frozen=True)
class Shard:
    table: Path
    name: str
    """The path within the table's folder."""
    size: int

    def read(
        self, columns: Sequence[str] | None = None, ids: Collection[str] | None = None
    ) -> pa.Table:
        path = self.table / self.name
        try:
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                rows = file.read(columns, use_threads=False)
        except (OSError, pa.ArrowInvalid) as error:
            raise damaged(path, error) from error
        return (
            rows if ids is None else rows.filter(pc.is_in(rows["id"], pa.array(ids, pa.string())))
        )


def write_shard(table: Path, rows: pa.Table, partition: str = "") -> Shard:
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows,
        sink,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    content = sink.getvalue()
    name = f"{partition}/{uuid.uuid4().hex}.parquet".lstrip("/")
    write_durably(table / name, memoryview(content))
    return Shard(table, name, content.size)


Part = tuple[Shard, list[str]]
"""Some of a shard's rows, by page id."""


def locate(shards: Iterable[Shard], pages: Iterable[str]) -> Iterator[Part]:
    """Where each of these pages has a row. Rows of one page are alike, so the first serves."""
    wanted = set(pages)
    for shard in shards:
        if not wanted:
            return
        if here := wanted.intersection(ids_in(shard)):
            wanted -= here
            yield shard, sorted(here)


def ids_in(shard: Shard) -> list[str]:
    ids: list[str] = shard.read(["id"])["id"].to_pylist()
    return ids
