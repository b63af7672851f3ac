"""One kind of index as it lies in the cache: adding to it, and opening it."""

import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..ingest.errors import DamagedArchive
from .cache import Cache
from .codes import Quantiser, Scan
from .directory import Directory
from .forms import Arrays, Form, Layouts, Pdfs, Sketched, SketchedPdfs, SketchedVectors, Vectors
from .journal import first_of_each
from .label import Label
from .nearest import FEW_ROWS, Index, checksum
from .records import layouts_in, pdfs_in, vectors_in
from .row_files import RowFiles
from .shards import Shard, locate
from .store import Store

LEARNT = "learnt.npz"
_UNSCANNED = 4096
"""The latest rows are compared one by one, until there are so many."""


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
        for shard, ids in locate(table.shards(), readings):
            yield self._cells(shard, ids)
            missing.difference_update(ids)
        if missing:
            raise DamagedArchive.at(table.folder, f"it lacks page {min(missing)}")

    def _cells(self, shard: Shard, ids: list[str]) -> tuple[list[str], NDArray[Any]]:
        rows = first_of_each(shard.read(self.columns, ids), "id")
        return rows["id"].to_pylist(), self.cells_in(rows)


KINDS = {
    kind.name: kind
    for kind in (
        Kind("layouts", "pdfs", layouts_in, Layouts, columns=["id", "layout"]),
        Kind("fitted", "vectors", vectors_in, Vectors, SketchedVectors),
        Kind("chi2", "pdfs", pdfs_in, Pdfs, SketchedPdfs),
    )
}


class Saved:
    """Whoever opens or changes the files holds the kind's lock."""

    def __init__(self, cache: Cache, kind: Kind, label: Label) -> None:
        self.kind, self.label = kind, label
        self.files = RowFiles(cache.folder / label.name, label.shapes)
        self._cache = cache
        self._mapped: Arrays = {}
        self._scan: Scan | None = None

    @classmethod
    def find(cls, cache: Cache, kind: Kind, before: "Saved | None" = None) -> "Saved | None":
        """None also if a file is missing or cut short."""
        if not (label := Label.read(cache, kind.name)):
            return None
        found = before if before and before.label.name == label.name else cls(cache, kind, label)
        found.label = label
        with suppress(FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile):
            return found if found.files.hold(label.rows) and found.form else None
        return None

    @cached_property
    def form(self) -> Form:
        with np.load(self.files.folder / LEARNT, allow_pickle=False) as learnt:
            return ((self.label.sketched and self.kind.sketched) or self.kind.whole)(dict(learnt))

    def serves(self, directory: Directory, model: str | None) -> bool:
        return (self.label.token, self.label.model) == (directory.filed.token, model)

    def extend(self, directory: Directory, store: Store) -> bool:
        """Add the pages that are new, and erase those that have gone. False if there were none."""
        filed, label = directory.filed, self.label
        if filed.rows <= label.rows and filed.gone <= label.gone:
            return False
        self.files.reserve(filed.rows)
        row_of = directory.readings(label.rows)
        for readings, cells in self.kind.read(store, row_of):
            rows = np.array([row_of[reading] for reading in readings])
            self.files.write(rows, arrays_of(self.form, readings, cells))
        if label.rows:
            self.files.erase(directory.gone_since(label.gone))
        self.files.sync()
        self.label = replace(
            label, rows=max(filed.rows, label.rows), gone=max(filed.gone, label.gone)
        )
        return True

    def publish(self) -> None:
        self.label.write(self._cache, self.kind.name)

    def index(self, rows: int) -> Index:
        """Of the first so many rows."""
        if any(len(array) < rows for array in self._mapped.values()) or not self._mapped:
            self._mapped = self.files.mapped()
        pages = {name: array[:rows] for name, array in self._mapped.items()}
        codes, scanned = pages.pop("code", None), rows - rows % _UNSCANNED
        if codes is None or scanned <= FEW_ROWS:
            self._scan = None
        elif not self._scan or self._scan.rows != scanned:
            self._scan = Scan(_quantiser(self.form), codes[:scanned])
        # More pages put more strangers among the candidates.
        candidates = (
            self.label.candidates * max(scanned, self.label.built_for) // self.label.built_for
        )
        return Index(self.form, pages, self._scan, candidates)


def arrays_of(form: Form, readings: Sequence[str], cells: NDArray[Any]) -> Arrays:
    arrays = dict(form.keep(cells))
    arrays["tie"] = np.array([zlib.crc32(reading.encode()) for reading in readings], np.uint32)
    sums = (checksum(reading, arrays, row) for row, reading in enumerate(readings))
    arrays["sum"] = np.fromiter(sums, np.uint32)
    if isinstance(form, Sketched):
        arrays["code"] = _quantiser(form).encode(form.sketches(arrays))
    return arrays


def _quantiser(form: Form) -> Quantiser:
    assert isinstance(form, Sketched)
    return Quantiser(form.learnt["centroids"], form.BY_PRODUCT)
