"""Hit lists from one state of an archive."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from ..index.catalogue import Catalogue, columns
from ..index.store import Store
from ..ingest.errors import SamehandError
from ..ingest.outcomes import ENOUGH_INK
from .hits import Hit, HitList, Metric, PageRecord
from .metrics import Chi2, Fitted, Ranking, Space
from .specimens import Specimen

_QUERIES_AT_ONCE = 64


class Searcher:
    def __init__(self, store: Store, metric: Metric) -> None:
        pages = Catalogue(store.sources).pages("indexed").sort_by("id")
        if not len(pages):
            raise SamehandError(
                f"{store.folder} has no indexed pages yet. Ingest some scans first."
            )
        self._pages = [
            PageRecord(page, source, number, ink < ENOUGH_INK)
            for page, source, number, ink in columns(pages, "id", "source", "page", "ink")
        ]
        self._row_of = {page.id: row for row, page in enumerate(self._pages)}
        self._metric = metric
        self._space: Space = (Fitted if metric == "fitted" else Chi2)(store, list(self._row_of))
        # The matrices are small. On a busy machine, threads made them twenty times slower.
        self._one_thread = partial(ThreadpoolController().limit, limits=1)

    def search(self, specimens: Iterable[Specimen], top: int, rerank: bool) -> HitList:
        """Pool the specimens as one hand, each by its amount of ink."""
        pages, described, amounts = {}, {}, {}
        for found in specimens:
            amounts[found.id] = amount = len(found.contours.points)
            pages[found.id] = PageRecord(found.id, found.source, found.page, amount < ENOUGH_INK)
            described[found.id] = self._describe(found)
        ids = sorted(pages)
        query = described[ids[0]]
        if len(ids) > 1:
            mean = np.average([described[page] for page in ids], 0, [amounts[page] for page in ids])
            query = self._space.from_mean(mean.astype(np.float32))
        own = [self._row_of[page] for page in pages if page in self._row_of]
        with self._one_thread():
            (ranking,) = self._space.rank(query[None], [own], top, rerank)
        return HitList(
            self._hits(own, ranking)[:top],
            tuple(pages.values()),
            sum(amounts.values()) < ENOUGH_INK,
            self._metric,
            self._space.model,
        )

    def neighbours(self, top: int, rerank: bool) -> Iterator[HitList]:
        """Each page's hits, itself left out, in the order of their sources."""
        order = sorted(range(len(self._pages)), key=lambda row: astuple(self._pages[row])[1:3])
        for start in range(0, len(order), _QUERIES_AT_ONCE):
            rows = order[start : start + _QUERIES_AT_ONCE]
            with self._one_thread():
                rankings = self._space.rank(
                    self._space.rows[rows], [[r] for r in rows], top, rerank
                )
            for row, ranking in zip(rows, rankings, strict=True):
                page, hits = self._pages[row], self._hits([], ranking)
                yield HitList(hits, (page,), page.too_little_ink, self._metric, self._space.model)

    def _describe(self, specimen: Specimen) -> NDArray[Any]:
        """An archived page keeps its stored form, which another machine might round otherwise."""
        if specimen.id in self._row_of:
            return np.asarray(self._space.rows[self._row_of[specimen.id]])
        with self._one_thread():
            return self._space.describe(specimen.contours)

    def _hits(self, own: Sequence[int], ranking: Ranking) -> tuple[Hit, ...]:
        rows, distances = [*own, *ranking[0].tolist()], [0.0] * len(own) + ranking[1].tolist()
        pages = (self._pages[row] for row in rows)
        return tuple(
            Hit(page.id, page.source, page.page, page.too_little_ink, rank, far, rank <= len(own))
            for rank, (page, far) in enumerate(zip(pages, distances, strict=True), 1)
        )
