"""The one place where an evaluation reads ink and PDFs from its archive."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..index.nearest import read_matrix
from ..index.records import contours_in, pdfs_in
from ..index.shards import locate
from ..index.store import Store
from ..ingest.arrays import Floats
from ..ingest.contours import Contours


class StoredPages:
    def __init__(self, folder: Path) -> None:
        self._store = Store(folder)

    def pdfs(self, ids: Sequence[str]) -> Floats:
        self._store.pdfs.refresh()
        return read_matrix(self._store.pdfs, ids, pdfs_in)

    def ink(self, ids: Iterable[str]) -> Iterator[tuple[str, Contours]]:
        """In any order, a shard at a time."""
        self._store.ink.refresh()
        for shard, here in locate(self._store.ink.shards(), ids):
            yield from contours_in(shard.read(ids=here))
