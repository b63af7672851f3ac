"""The one place where an evaluation reads ink and PDFs from its archive."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..index.catalogue import Catalogue
from ..index.journal import columns
from ..index.records import contours_in, pdfs_in
from ..index.shards import locate
from ..index.store import Store
from ..ingest.arrays import Floats
from ..ingest.contours import Contours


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
        """In any order, a shard at a time."""
        self._store.ink.refresh()
        page_of = self._readings(ids)
        for shard, here in locate(self._store.ink.shards(), page_of):
            for reading, contours in contours_in(shard.read(ids=here)):
                yield page_of[reading], contours

    def _readings(self, ids: Iterable[str]) -> dict[str, str]:
        return {self._reading_of.get(page, page): page for page in ids}
