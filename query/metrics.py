"""The two ways to measure how far one hand is from another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..index.journal import first_of_each
from ..index.model import AXES, PROTOTYPES, quantise
from ..index.models import StoredModel
from ..index.nearest import Index, PdfIndex, Ranking, VectorIndex, weighted_roots
from ..index.records import pdfs_in, vectors_in
from ..index.shards import locate
from ..index.table import Table
from ..ingest.arrays import Floats, Integers
from ..ingest.contours import Contours
from ..ingest.errors import DamagedArchive
from ..ingest.pdfs import measure
from .rerank import ALWAYS_LISTED, LOOKALIKES, SHORTLIST, set_apart, support


class Space(ABC):
    """The pages of an archive, a row each, as one metric sees them."""

    def __init__(self, index: Index, cells_in: Callable[[pa.Table], NDArray[Any]]) -> None:
        self.index, self._cells_in = index, cells_in

    def hold(self, table: Table, readings: Sequence[str]) -> Integers:
        """Let searches find these pages alone, and return their rows. Only new ones are read."""
        row_of = self.index.row_of
        for shard, ids in locate(table.shards(), (r for r in readings if r not in row_of)):
            rows = first_of_each(shard.read(ids=ids), "id")
            self.index.add(rows["id"].to_pylist(), self._cells_in(rows))
        try:
            held = np.array([row_of[reading] for reading in readings], np.int64)
        except KeyError as error:
            raise DamagedArchive.at(table.folder, f"it lacks page {error}") from error
        self.index.show_only(held)
        return held

    @abstractmethod
    def describe(self, contours: Contours) -> Floats: ...

    @abstractmethod
    def pool(self, descriptions: Floats, weights: Sequence[int]) -> Floats:
        """The description of several pages as one hand."""

    def rank(
        self,
        queries: Floats,
        own: Sequence[Sequence[int]],
        top: int,
        rerank: bool,
        allowed: Integers | None = None,
    ) -> list[Ranking]:
        """For each query, the nearest rows apart from its `own`. `allowed` changes no distance."""
        found = self.index.nearest(queries, top + max(map(len, own)), allowed)
        kept = [~np.isin(rows, mine) for (rows, _), mine in zip(found, own, strict=True)]
        return [
            (rows[keep][:top], distances[keep][:top])
            for (rows, distances), keep in zip(found, kept, strict=True)
        ]


class Chi2(Space):
    def __init__(self) -> None:
        super().__init__(PdfIndex(), pdfs_in)

    def describe(self, contours: Contours) -> Floats:
        return weighted_roots(measure(contours))

    def pool(self, descriptions: Floats, weights: Sequence[int]) -> Floats:
        return np.sqrt(np.average(descriptions**2, 0, weights), dtype=np.float32)


class Fitted(Space):
    def __init__(self, model: StoredModel) -> None:
        super().__init__(VectorIndex(PROTOTYPES * AXES), vectors_in)
        self._model = model

    def describe(self, contours: Contours) -> Floats:
        return self._model.load().encode(contours).astype(np.float32)

    def pool(self, descriptions: Floats, weights: Sequence[int]) -> Floats:
        return quantise(np.average(descriptions, 0, weights)).astype(np.float32)

    def rank(
        self,
        queries: Floats,
        own: Sequence[Sequence[int]],
        top: int,
        rerank: bool,
        allowed: Integers | None = None,
    ) -> list[Ranking]:
        if not rerank:
            return super().rank(queries, own, top, rerank, allowed)
        plain = super().rank(queries, own, max(top, SHORTLIST + 1), rerank)
        shortlists = [rows for rows, _ in plain]
        if any(len(rows) > SHORTLIST for rows in shortlists):
            pointed = [
                quantise(set_apart(query, self.index.rows(rows[LOOKALIKES])))
                for query, rows in zip(queries, shortlists, strict=True)
            ]
            further = super().rank(np.array(pointed, np.float32), own, SHORTLIST, rerank)
            shortlists = [
                np.array(list(dict.fromkeys([*rows[:ALWAYS_LISTED], *more]))[:SHORTLIST], np.int64)
                for rows, (more, _) in zip(shortlists, further, strict=True)
            ]
        if allowed is not None:
            plain = super().rank(queries, own, top, rerank, allowed)
        return [
            self._reranked(*each, top, allowed)
            for each in zip(queries, plain, shortlists, strict=True)
        ]

    def _reranked(
        self, query: Floats, plain: Ranking, shortlist: Integers, top: int, allowed: Integers | None
    ) -> Ranking:
        """Pages are only ever drawn nearer, so none beyond `plain` could have reached the top."""
        vectors, others = self.index.rows(shortlist), ~np.isin(plain[0], shortlist)
        drawn = self.index.distances(query, vectors) / support(query, vectors)
        kept = slice(None) if allowed is None else np.isin(shortlist, allowed)
        rows = np.concatenate([shortlist[kept], plain[0][others]])
        distances = np.concatenate([drawn[kept], plain[1][others]])
        order = np.argsort(distances, kind="stable")[:top]
        return rows[order], distances[order]
