"""FAISS indexes over the two descriptions of a page. Each scores its shortlist exactly."""

import zlib
from collections.abc import Sequence
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from ..ingest.arrays import Floats, Integers, kernel
from ..ingest.pdfs import SIZES, WEIGHTS

Distances = NDArray[np.float64]
Ranking = tuple[Integers, Distances]

CELL_WEIGHTS = np.repeat([WEIGHTS[name] for name in SIZES], list(SIZES.values())).astype(np.float32)

_PDF_SHORTLIST = 1024
# Rounding leaves vectors of slightly different lengths, so products rank almost as cosines do.
_VECTOR_MARGIN = 32


class Index:
    """Rows are only ever added, and those of pages that have gone are hidden."""

    def __init__(self, codes: Any) -> None:
        self.row_of: dict[str, int] = {}
        self._codes = codes
        # Ties are broken by id, so that the order of arrival shows in no result.
        self._ties: list[int] = []
        self._shown = np.zeros(0, np.bool_)

    def add(self, ids: Sequence[str], descriptions: NDArray[Any]) -> None:
        self._store(descriptions)
        self.row_of.update((page, row) for row, page in enumerate(ids, len(self._ties)))
        self._ties += (zlib.crc32(page.encode()) for page in ids)
        self._shown = np.concatenate([self._shown, np.ones(len(ids), np.bool_)])

    def show_only(self, rows: Integers) -> None:
        self._shown[:] = False
        self._shown[rows] = True

    def rows(self, rows: Sequence[int] | Integers) -> Floats:
        """The descriptions, in the form that queries take."""
        found: Floats = self._codes.reconstruct_batch(np.asarray(rows, np.int64))
        return found

    def nearest(
        self, queries: Floats, count: int, allowed: Integers | None = None
    ) -> list[Ranking]:
        """Among the rows that are shown, or those of them that are `allowed`."""
        shown = self._shown
        if allowed is not None:
            shown = np.zeros_like(shown)
            shown[allowed] = True
        if not (listed := min(self._shortlist(count), int(shown.sum()))):
            return [(np.zeros(0, np.int64), np.zeros(0)) for _ in queries]
        bitmap = faiss.IDSelectorBitmap(np.packbits(shown, bitorder="little"))  # type: ignore
        only = None if shown.all() else faiss.SearchParameters(sel=bitmap)  # type: ignore
        rankings = []
        for query, rows in zip(
            queries, self._codes.search(queries, listed, params=only)[1], strict=True
        ):
            # In blocks, so that asking for every page does not unpack them all at once.
            blocks = np.split(rows, range(2048, len(rows), 2048))
            distances = np.concatenate([self.distances(query, self.rows(some)) for some in blocks])
            order = np.lexsort(([self._ties[row] for row in rows.tolist()], distances))[:count]
            rankings.append((rows[order], distances[order]))
        return rankings

    def _store(self, descriptions: NDArray[Any]) -> None:
        raise NotImplementedError

    def _shortlist(self, count: int) -> int:
        raise NotImplementedError

    def distances(self, query: Floats, rows: Floats) -> Distances:
        raise NotImplementedError


class PdfIndex(Index):
    """The fused chi-squared distance, which lies between one and two times that of the roots."""

    def __init__(self) -> None:
        super().__init__(faiss.IndexFlatL2(len(CELL_WEIGHTS)))

    def _store(self, descriptions: Floats) -> None:
        self._codes.add(weighted_roots(descriptions))

    def _shortlist(self, count: int) -> int:
        return max(_PDF_SHORTLIST, 2 * count)

    def distances(self, query: Floats, rows: Floats) -> Distances:
        return chi_squared(query, rows)


class VectorIndex(Index):
    """One minus the cosine."""

    def __init__(self, dimensions: int) -> None:
        kind = faiss.ScalarQuantizer.QT_8bit_direct_signed
        super().__init__(faiss.IndexScalarQuantizer(dimensions, kind, faiss.METRIC_INNER_PRODUCT))

    def _store(self, descriptions: Integers) -> None:
        # FAISS holds these bytes shifted by 128.
        self._codes.add_sa_codes(descriptions.view(np.uint8) ^ 128)

    def _shortlist(self, count: int) -> int:
        return count + _VECTOR_MARGIN

    def distances(self, query: Floats, rows: Floats) -> Distances:
        squares = np.vecdot(rows, rows).astype(np.float64) * float(query @ query)
        distances: Distances = (1 - rows @ query / np.sqrt(squares.clip(1))).clip(0)
        return distances


def weighted_roots(pdfs: Floats) -> Floats:
    roots: Floats = np.sqrt(pdfs * CELL_WEIGHTS)
    return roots


@kernel
def chi_squared(query: Floats, roots: Floats) -> Distances:
    """From one PDF to many, all given as square roots."""
    distances = np.empty(len(roots))
    for row in range(len(roots)):
        total = np.float32(0)
        for cell in range(len(query)):
            p, q = roots[row, cell], query[cell]
            gap = (p - q) * (p + q)
            total += gap * gap / (p * p + q * q + np.float32(1e-20))
        distances[row] = total
    return distances
