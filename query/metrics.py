"""The two ways to measure how far one hand is from another."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..index.model import quantise
from ..index.nearest import Distances, PdfIndex, VectorIndex, read_matrix
from ..index.records import pdfs_in, vectors_in
from ..index.refit import model_in_service
from ..index.store import Store
from ..ingest.arrays import Floats, Integers
from ..ingest.contours import Contours
from ..ingest.pdfs import measure
from .rerank import SHORTLIST, support

Ranking = tuple[Integers, Distances]


class Space(Protocol):
    """The pages of an archive, a row each, as one metric sees them."""

    rows: NDArray[Any]
    model: str | None

    def describe(self, contours: Contours) -> NDArray[Any]: ...

    def from_mean(self, mean: Floats) -> NDArray[Any]:
        """The description of several pages as one hand."""

    def rank(
        self, queries: NDArray[Any], own: Sequence[Sequence[int]], top: int, rerank: bool
    ) -> list[Ranking]:
        """For each query, the nearest rows apart from its `own`."""


class Chi2:
    def __init__(self, store: Store, ids: Sequence[str]) -> None:
        store.pdfs.refresh()
        self._index = PdfIndex(read_matrix(store.pdfs, ids, pdfs_in))
        self.rows: Floats = self._index.rows
        self.model: str | None = None

    def describe(self, contours: Contours) -> Floats:
        return measure(contours)

    def from_mean(self, mean: Floats) -> Floats:
        return mean

    def rank(
        self, queries: Floats, own: Sequence[Sequence[int]], top: int, rerank: bool
    ) -> list[Ranking]:
        return _others(self._index, queries, own, top)


class Fitted:
    def __init__(self, store: Store, ids: Sequence[str]) -> None:
        model = model_in_service(store)
        self._index = VectorIndex(read_matrix(store.vectors, ids, vectors_in))
        assert model
        self._model = model
        self.rows: Integers = self._index.rows
        self.model: str | None = model.id

    def describe(self, contours: Contours) -> Integers:
        return self._model.load().encode(contours)

    def from_mean(self, mean: Floats) -> Integers:
        return quantise(mean)

    def rank(
        self, queries: Integers, own: Sequence[Sequence[int]], top: int, rerank: bool
    ) -> list[Ranking]:
        rankings = []
        for query, (rows, distances) in zip(
            queries, _others(self._index, queries, own, max(top, SHORTLIST)), strict=True
        ):
            if rerank:
                # Only ever drawn nearer, the shortlist stays ahead of the rest.
                distances[:SHORTLIST] /= support(query, self.rows[rows[:SHORTLIST]])
            order = np.argsort(distances, kind="stable")[:top]
            rankings.append((rows[order], distances[order]))
        return rankings


def _others(
    index: PdfIndex | VectorIndex, queries: NDArray[Any], own: Sequence[Sequence[int]], count: int
) -> list[Ranking]:
    found = index.nearest(queries, count + max(map(len, own)))
    kept = [~np.isin(rows, mine) for (rows, _), mine in zip(found, own, strict=True)]
    return [
        (rows[keep][:count], distances[keep][:count])
        for (rows, distances), keep in zip(found, kept, strict=True)
    ]
