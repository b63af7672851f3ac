"""The three kinds of index, and where in the shards each finds its pages."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from ..ingest.errors import DamagedArchive
from .forms import Form, Layouts, Pdfs, Sketched, SketchedPdfs, SketchedVectors, Vectors
from .records import layouts_in, pdfs_in, vectors_in
from .shards import Part, locate
from .store import Store


@dataclass(frozen=True)
class Kind:
    name: str
    table: str
    cells_in: Callable[[pa.Table], NDArray[Any]]
    whole: type[Form]
    sketched: type[Sketched] | None = None
    columns: Sequence[str] | None = None

    def model(self, store: Store) -> str | None:
        """The one whose rows `read` gives, until this is called again."""
        if self.table != "vectors":
            return None
        store.vectors.refresh()
        return store.model_id()

    def read(
        self, store: Store, readings: Collection[str]
    ) -> Iterator[tuple[list[str], NDArray[Any]]]:
        """The cells of these pages, a shard at a time."""
        if (table := getattr(store, self.table)) is not store.vectors:
            table.refresh()
        missing = set(readings)
        parts = locate(table.shards(), readings)
        # The next shard is read while the caller works on this one.
        with ThreadPoolExecutor(1) as reader:
            for ids, cells in reader.map(self._cells, parts, buffersize=1):
                yield ids, cells
                missing.difference_update(ids)
        if missing:
            raise DamagedArchive.at(table.folder, f"it lacks page {min(missing)}")

    def _cells(self, part: Part) -> tuple[list[str], NDArray[Any]]:
        shard, ids = part
        rows = shard.read(self.columns)
        places = {page: place for place, page in enumerate(rows["id"].to_pylist())}
        if len(ids) == len(rows):
            return list(places), self.cells_in(rows)
        return ids, self.cells_in(rows.take([places[page] for page in ids]))


KINDS = {
    kind.name: kind
    for kind in (
        Kind("layouts", "pdfs", layouts_in, Layouts, columns=["id", "layout"]),
        Kind("fitted", "vectors", vectors_in, Vectors, SketchedVectors),
        Kind("chi2", "pdfs", pdfs_in, Pdfs, SketchedPdfs),
    )
}
