"""The two ways to measure how far one hand is from another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..index.journal import columns, first_of_each
from ..index.model import AXES, PROTOTYPES, quantise
from ..index.models import StoredModel
from ..index.nearest import Index, PdfIndex, Ranking, VectorIndex, weighted_roots
from ..index.records import pdfs_in, vectors_in
from ..index.shards import locate
from ..index.table import Table
from ..ingest.arrays import Floats, Integers
from ..ingest.contours import Contours
from ..ingest.errors import DamagedArchive
from ..ingest.fingerprint import SAME_LAYOUT, SIDE, layout_cosines
from ..ingest.pdfs import measure
from .rerank import ALWAYS_LISTED, LOOKALIKES, SAME_PAGE, SHORTLIST, set_apart, support


@dataclass(frozen=True)
class Query:
    description: Floats
    layout: Integers
    own: Sequence[int]
    """Its rows, if it is in the archive."""


class Space(ABC):
    """The pages of an archive, a row each, as one metric sees them."""

    def __init__(self, index: Index, cells_in: Callable[[pa.Table], NDArray[Any]]) -> None:
        self.index, self._cells_in = index, cells_in
        self.layouts: dict[int, bytes] = {}

    def hold(self, table: Table, pdfs: Table, readings: Sequence[str]) -> Integers:
        """Let searches find these pages alone, and return their rows. Only new ones are read."""
        row_of = self.index.row_of
        for shard, ids in locate(table.shards(), (r for r in readings if r not in row_of)):
            rows = first_of_each(shard.read(ids=ids), "id")
            self.index.add(rows["id"].to_pylist(), self._cells_in(rows))
        new = [r for r in readings if row_of.get(r) not in self.layouts]
        for shard, ids in locate(pdfs.shards(), (r for r in new if r in row_of)):
            for reading, layout in columns(shard.read(["id", "layout"], ids), "id", "layout"):
                self.layouts[row_of[reading]] = layout
        if lacking := next((r for r in new if row_of.get(r) not in self.layouts), None):
            folder = (pdfs if lacking in row_of else table).folder
            raise DamagedArchive.at(folder, f"it lacks page {lacking}")
        held = np.array([row_of[reading] for reading in readings], np.int64)
        self.index.show_only(held)
        return held

    @abstractmethod
    def describe(self, contours: Contours) -> Floats: ...

    @abstractmethod
    def pool(self, descriptions: Floats, weights: Sequence[int]) -> Floats:
        """The description of several pages as one hand."""

    def stored(self, row: int) -> Query:
        return Query(self.index.rows([row])[0], self._layouts([row])[0], [row])

    def rank(
        self, queries: Sequence[Query], top: int, rerank: bool, allowed: Integers | None = None
    ) -> list[Ranking]:
        """For each query, the nearest rows apart from its own. `allowed` changes no distance."""
        descriptions = np.array([query.description for query in queries], np.float32)
        found = self.index.nearest(descriptions, top + max(len(q.own) for q in queries), allowed)
        kept = [~np.isin(rows, q.own) for (rows, _), q in zip(found, queries, strict=True)]
        return [
            (rows[keep][:top], distances[keep][:top])
            for (rows, distances), keep in zip(found, kept, strict=True)
        ]

    def other_scans(self, query: Query, rows: Integers) -> Integers:
        """Those of the rows that show the query's very page."""
        return rows.compress(
            layout_cosines(query.layout[None], self._layouts(rows))[0] > SAME_LAYOUT
        )

    def _layouts(self, rows: Sequence[int] | Integers) -> Integers:
        packed = b"".join(self.layouts[row] for row in rows)
        return np.frombuffer(packed, np.int8).reshape(len(rows), SIDE * SIDE)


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
        self, queries: Sequence[Query], top: int, rerank: bool, allowed: Integers | None = None
    ) -> list[Ranking]:
        if not rerank:
            return super().rank(queries, top, rerank, allowed)
        plain = super().rank(queries, max(top, SHORTLIST + 1), rerank)
        shortlists = [rows for rows, _ in plain]
        if any(len(rows) > SHORTLIST for rows in shortlists):
            pointed = [self._set_apart(*each) for each in zip(queries, shortlists, strict=True)]
            further = super().rank(pointed, SHORTLIST, rerank)
            shortlists = [
                np.array(list(dict.fromkeys([*rows[:ALWAYS_LISTED], *more]))[:SHORTLIST], np.int64)
                for rows, (more, _) in zip(shortlists, further, strict=True)
            ]
        if allowed is not None:
            plain = super().rank(queries, top, rerank, allowed)
        return [
            self._reranked(*each, top, allowed)
            for each in zip(queries, plain, shortlists, strict=True)
        ]

    def other_scans(self, query: Query, rows: Integers) -> Integers:
        """Two copies of one text can have one layout by chance, so the hand must agree too."""
        rows = super().other_scans(query, rows)
        return rows[self.index.distances(query.description, self.index.rows(rows)) < 1 - SAME_PAGE]

    def _set_apart(self, query: Query, nearest: Integers) -> Query:
        rest = set_apart(query.description, self.index.rows(nearest[LOOKALIKES]))
        return replace(query, description=quantise(rest).astype(np.float32))

    def _reranked(
        self, query: Query, plain: Ranking, shortlist: Integers, top: int, allowed: Integers | None
    ) -> Ranking:
        """Pages are only ever drawn nearer, so none beyond `plain` could have reached the top."""
        vectors, others = self.index.rows(shortlist), ~np.isin(plain[0], shortlist)
        layouts = np.vstack([query.layout, self._layouts(shortlist)])
        factors = support(
            query.description, vectors, layout_cosines(layouts, layouts) > SAME_LAYOUT
        )
        drawn = self.index.distances(query.description, vectors) / factors
        kept = slice(None) if allowed is None else np.isin(shortlist, allowed)
        rows = np.concatenate([shortlist[kept], plain[0][others]])
        distances = np.concatenate([drawn[kept], plain[1][others]])
        order = np.argsort(distances, kind="stable")[:top]
        return rows[order], distances[order]
