"""FAISS indexes over the two descriptions of a page. Each gives a shortlist and scores it exactly.

Rows are in the order of page ids, which also breaks ties, so no order of arrival shows in a result.
"""

from collections.abc import Callable, Sequence
from typing import Any

import faiss
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..ingest.arrays import Floats, Integers, kernel
from ..ingest.errors import SamehandError
from ..ingest.pdfs import SIZES, WEIGHTS
from .table import Table

Distances = NDArray[np.float64]

CELL_WEIGHTS = np.repeat([WEIGHTS[name] for name in SIZES], list(SIZES.values())).astype(np.float32)

_PDF_SHORTLIST = 1024
# Rounding leaves vectors of slightly different lengths, so products rank almost as cosines do.
_VECTOR_MARGIN = 32


def read_matrix(
    table: Table, ids: Sequence[str], cells_in: Callable[[pa.Table], NDArray[Any]]
) -> NDArray[Any]:
    """A row for each of these pages, read one shard at a time."""
    missing = {page: row for row, page in enumerate(ids)}
    matrix = None
    for shard in table.shards():
        rows = shard.read()
        cells = cells_in(rows)
        if matrix is None:
            matrix = np.empty((len(ids), cells.shape[1]), cells.dtype)
        for page, values in zip(rows["id"].to_pylist(), cells, strict=True):
            if page in missing:
                matrix[missing.pop(page)] = values
    if missing or matrix is None:
        raise SamehandError(
            f"{table.folder} lacks {len(missing):,} pages. Restore the archive from a backup."
        )
    return matrix


class PdfIndex:
    """The fused chi-squared distance, which lies between one and two times that of the roots."""

    def __init__(self, pdfs: Floats) -> None:
        self.rows = pdfs
        self._index = faiss.IndexFlatL2(pdfs.shape[1])
        self._index.add(np.sqrt(pdfs * CELL_WEIGHTS))

    def nearest(self, queries: Floats, count: int) -> list[tuple[Integers, Distances]]:
        listed = min(max(_PDF_SHORTLIST, 2 * count), len(self.rows))
        _, shortlists = self._index.search(np.sqrt(queries * CELL_WEIGHTS), listed)
        return [
            _best(rows, chi_squared(query, self.rows, rows, CELL_WEIGHTS), count)
            for query, rows in zip(queries, shortlists, strict=True)
        ]


class VectorIndex:
    """One minus the cosine."""

    def __init__(self, vectors: Integers) -> None:
        self.rows = vectors
        self._index = faiss.IndexScalarQuantizer(
            vectors.shape[1],
            faiss.ScalarQuantizer.QT_8bit_direct_signed,
            faiss.METRIC_INNER_PRODUCT,
        )
        # FAISS holds these bytes shifted by 128.
        self._index.add_sa_codes(vectors.view(np.uint8) ^ 128)

    def nearest(self, queries: Integers, count: int) -> list[tuple[Integers, Distances]]:
        listed = min(count + _VECTOR_MARGIN, len(self.rows))
        _, shortlists = self._index.search(queries.astype(np.float32), listed)
        return [
            _best(rows, 1 - _cosines(query, self.rows, rows), count)
            for query, rows in zip(queries, shortlists, strict=True)
        ]


def _best(rows: Integers, distances: Distances, count: int) -> tuple[Integers, Distances]:
    order = np.lexsort((rows, distances))[:count]
    return rows[order], distances[order]


@kernel
def chi_squared(query: Floats, pdfs: Floats, rows: Integers, weights: Floats) -> Distances:
    distances = np.empty(len(rows))
    for place, row in enumerate(rows):
        total, pdf = np.float32(0), pdfs[row]
        for cell in range(len(query)):
            gap = query[cell] - pdf[cell]
            total += weights[cell] * gap * gap / (query[cell] + pdf[cell] + np.float32(1e-20))
        distances[place] = total
    return distances


@kernel
def _cosines(query: Integers, vectors: Integers, rows: Integers) -> Distances:
    cosines = np.empty(len(rows))
    length = _dot(query, query)
    for place, row in enumerate(rows):
        lengths = float(length) * _dot(vectors[row], vectors[row])
        cosines[place] = min(_dot(query, vectors[row]) / np.sqrt(max(lengths, 1)), 1)
    return cosines


@kernel
def _dot(first: Integers, second: Integers) -> np.int32:
    total = np.int32(0)
    for cell in range(len(first)):
        total = np.int32(total + np.int32(np.int16(first[cell]) * np.int16(second[cell])))
    return total
