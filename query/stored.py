"""Reading the ink and PDFs of many pages from an archive."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from ..index.catalogue import Catalogue
from ..index.records import contours_in, pdfs_in
from ..index.shards import locate
from ..index.store import Store
from ..index.tabular import columns
from ..ingest.arrays import Floats
from ..ingest.contours import Contours
from ..ingest.errors import DamagedArchive


def ink_of(store: Store, readings: Collection[str]) -> Iterator[tuple[str, Contours]]:
    """In any order, a shard at a time."""
    store.ink.refresh()
    missing = set(readings)
    for shard, here in locate(store.ink.shards(), readings):
        yield from contours_in(shard.read(ids=here))
        missing.difference_update(here)
    if missing:
        raise DamagedArchive.at(store.ink.folder, f"it lacks page {min(missing)}")


class StoredPages:
    def __init__(self, folder: str) -> None:
        self._store = Store(folder)
        self._reading_of = dict(columns(Catalogue(self._store).pages("indexed"), "id", "reading"))

    def pdfs(self, ids: Sequence[str]) -> Floats:
        self._store.pdfs.refresh()
        found: dict[str, Floats] = {}
        for shard, here in locate(self._store.pdfs.shards(), self._readings(ids)):
            rows = shard.read(ids=here)
            found.update(zip(rows["id"].to_pylist(), pdfs_in(rows), strict=True))
        return np.array([found[reading] for reading in self._readings(ids)])

    def ink(self, ids: Iterable[str]) -> Iterator[tuple[str, Contours]]:
        page_of = self._readings(ids)
        return ((page_of[reading], ink) for reading, ink in ink_of(self._store, page_of))

    def _readings(self, ids: Iterable[str]) -> dict[str, str]:
        return {self._reading_of.get(page, page): page for page in ids}
