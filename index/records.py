"""How a page's ink, PDFs and vector are laid out as rows."""

import threading
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..ingest.arrays import Floats, Integers
from ..ingest.contours import Contours
from ..ingest.errors import DamagedArchive
from ..ingest.ink import INK_VERSION, pack, unpack
from ..ingest.pages import Features, Page
from ..ingest.pdfs import CELLS, SIZES
from .models import StoredModel
from .shards import Shard, ids_in, write_shard
from .store import Store
from .tabular import columns

PDF_VERSION = 1
"""Counts changes to how PDFs are measured, their codebook included."""

_FLOATS = pa.list_(pa.float32())
_REFRESHING = threading.Lock()


def ink_rows(pages: Mapping[str, Page]) -> pa.Table:
    return pa.table(
        {
            "id": list(pages),
            "version": pa.array([INK_VERSION] * len(pages), pa.int32()),
            "scan_height": pa.array([page.scan_shape[0] for page in pages.values()], pa.int32()),
            "scan_width": pa.array([page.scan_shape[1] for page in pages.values()], pa.int32()),
            "to_scan": pa.array([page.ink.to_scan.ravel() for page in pages.values()], _FLOATS),
            "contours": pa.array([pack(page.ink.contours) for page in pages.values()], pa.binary()),
        }
    )


def contours_in(rows: pa.Table) -> Iterator[tuple[str, Contours]]:
    return ((page, unpack(packed)) for page, packed in columns(rows, "id", "contours"))


def stored_ink(store: Store, reading: str) -> tuple[Contours, Floats, int, int]:
    """A page's contours, their map to the scan, and the scan's height and width.

    Threads may share the store.
    """
    row = store.consistently(lambda: _ink_row(store, reading))
    to_scan = np.array(row["to_scan"], np.float32).reshape(2, 3)
    return unpack(row["contours"]), to_scan, row["scan_height"], row["scan_width"]


def _ink_row(store: Store, reading: str) -> dict[str, Any]:
    with _REFRESHING:
        store.ink.refresh()
        shards = store.ink.shards()
    key = zlib.crc32(reading.encode())
    for shard in shards:
        for place in np.flatnonzero(_keys(shard) == key).tolist():
            if (row := _row(shard, place))["id"] == reading:
                return row
    raise DamagedArchive.at(store.ink.folder, f"it lacks page {reading}")


@lru_cache(2**16)
def _keys(shard: Shard) -> Integers:
    """Four bytes of each id. A shard never changes, so a process reads its ids only once."""
    return np.array([zlib.crc32(page.encode()) for page in ids_in(shard)], np.uint32)


def _row(shard: Shard, place: int) -> dict[str, Any]:
    """Only its own row group is read."""
    try:
        with shard.place.open() as file:
            rows, group = pq.ParquetFile(file, page_checksum_verification=True), 0
            while place >= (count := rows.metadata.row_group(group).num_rows):
                place, group = place - count, group + 1
            return dict(rows.read_row_group(group, use_threads=False)[place:][:1].to_pylist()[0])
    except (OSError, ValueError, pa.ArrowException) as error:
        raise DamagedArchive.at(shard.place, error) from error


def pdf_rows(pages: Mapping[str, Features]) -> pa.Table:
    pdfs = {
        name: pa.array([page.pdfs[cells] for page in pages.values()], _FLOATS)
        for name, cells in CELLS.items()
    }
    layouts = pa.array([page.layout.tobytes() for page in pages.values()], pa.binary())
    versions = pa.array([PDF_VERSION] * len(pages), pa.int32())
    return pa.table({"id": list(pages), "version": versions, **pdfs, "layout": layouts})


def pdfs_in(rows: pa.Table) -> Floats:
    return np.hstack(
        [
            rows[name].combine_chunks().flatten().to_numpy().reshape(-1, n)
            for name, n in SIZES.items()
        ]
    )


def write_vectors(model: StoredModel, vectors: Mapping[str, Integers]) -> Shard:
    packed = pa.array([vector.tobytes() for vector in vectors.values()], pa.binary())
    rows = pa.table({"id": list(vectors), "vector": packed})
    return write_shard(Store(model.archive).vectors.folder, rows, f"model={model.id}")


def vectors_in(rows: pa.Table) -> Integers:
    return _signed_bytes(rows["vector"])


def layouts_in(rows: pa.Table) -> Integers:
    return _signed_bytes(rows["layout"])


def _signed_bytes(column: pa.ChunkedArray) -> Integers:
    return np.frombuffer(b"".join(column.to_pylist()), np.int8).reshape(len(column), -1)
