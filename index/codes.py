"""Sketches as codes of a few dozen bytes, which FAISS scans for the candidates of a search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ingest.arrays import Floats
from .selection import Rows, Selection

type Codes = NDArray[np.uint8]

_BITS = 4


class Quantiser:
    """A code has four bits for every few components of a sketch."""

    def __init__(self, centroids: Floats, by_product: bool) -> None:
        import faiss

        parts, _, self._width = centroids.shape
        self._metric = faiss.METRIC_INNER_PRODUCT if by_product else faiss.METRIC_L2
        self._product = faiss.ProductQuantizer(parts * self._width, parts, _BITS)
        faiss.copy_array_to_vector(centroids.ravel(), self._product.centroids)

    @staticmethod
    def learn(sketches: Floats, width: int) -> Floats:
        import faiss

        size = (dealt := _dealt(sketches, width)).shape[1]
        product = faiss.ProductQuantizer(size, size // width, _BITS)
        product.cp.min_points_per_centroid = 1
        product.train(dealt)
        centroids: Floats = faiss.vector_to_array(product.centroids).reshape(-1, 2**_BITS, width)
        return centroids

    def encode(self, sketches: Floats) -> Codes:
        codes: Codes = self._product.compute_codes(_dealt(sketches, self._width))
        return codes


class Scan:
    """It never changes, since FAISS crashes if rows are added during a search."""

    def __init__(self, quantiser: Quantiser, codes: Codes) -> None:
        import faiss

        product, self._width = quantiser._product, quantiser._width
        plain = faiss.IndexPQ(product.d, product.M, _BITS, quantiser._metric)
        plain.pq, plain.is_trained = product, True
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
        _, found = self._index.search(
            _dealt(sketches, self._width), min(count, self.rows), params=only
        )
        return [rows[rows >= 0] for rows in found]


def _dealt(sketches: Floats, width: int) -> Floats:
    """Components are dealt to the parts in turn, so that each has strong and weak ones."""
    count, size = sketches.shape
    padded = np.zeros((count, size + -size % width), np.float32)
    padded[:, :size] = sketches
    return padded.reshape(count, width, -1).transpose(0, 2, 1).reshape(count, -1)
