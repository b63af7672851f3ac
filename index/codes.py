"""Sketches as codes of 32 bytes, which FAISS scans for the candidates of a search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ingest.arrays import Floats
from .selection import Rows, Selection

Codes = NDArray[np.uint8]

_PARTS, _BITS = 64, 4


class Quantiser:
    def __init__(self, centroids: Floats, by_product: bool) -> None:
        import faiss

        self._size = centroids.size >> _BITS
        self._metric = faiss.METRIC_INNER_PRODUCT if by_product else faiss.METRIC_L2
        self._product = faiss.ProductQuantizer(self._size, _PARTS, _BITS)
        faiss.copy_array_to_vector(centroids, self._product.centroids)

    @staticmethod
    def learn(sketches: Floats) -> Floats:
        import faiss

        product = faiss.ProductQuantizer(sketches.shape[1], _PARTS, _BITS)
        product.cp.min_points_per_centroid = 1
        product.train(_dealt(sketches))
        centroids: Floats = faiss.vector_to_array(product.centroids)
        return centroids

    def encode(self, sketches: Floats) -> Codes:
        codes: Codes = self._product.compute_codes(_dealt(sketches))
        return codes

    def scan_of(self, codes: Codes) -> "Scan":
        return Scan(self, codes)


class Scan:
    """It never changes, since FAISS crashes if rows are added during a search."""

    def __init__(self, quantiser: Quantiser, codes: Codes) -> None:
        import faiss

        plain = faiss.IndexPQ(quantiser._size, _PARTS, _BITS, quantiser._metric)
        plain.pq, plain.is_trained = quantiser._product, True
        plain.add_sa_codes(codes)
        packed: Any = faiss.IndexPQFastScan(plain)  # type: ignore[arg-type]
        # It has packed a copy of the codes, so these can go.
        packed.orig_codes, packed.referenced_objects = None, []
        self._index, self.rows = packed, len(codes)

    def candidates(self, sketches: Floats, count: int, among: Selection) -> list[Rows]:
        import faiss

        only = None
        if among.count < len(among.flags):
            only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(among.bitmap))  # type: ignore
        found = self._index.search(_dealt(sketches), min(count, self.rows), params=only)[1]
        return [rows[rows >= 0] for rows in found]


def _dealt(sketches: Floats) -> Floats:
    """Components are dealt to the parts in turn, so that each has strong and weak ones."""
    by_part = sketches.reshape(len(sketches), -1, _PARTS).transpose(0, 2, 1)
    return np.ascontiguousarray(by_part, np.float32).reshape(sketches.shape)
