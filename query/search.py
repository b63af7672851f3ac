"""Hit lists, each from one whole state of an archive."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import ThreadpoolController

from ..index.catalogue import Catalogue
from ..index.metadata import Metadata
from ..index.nearest import Ranking
from ..index.refit import model_in_service
from ..index.store import Store
from ..ingest.arrays import Floats
from ..ingest.errors import SamehandError
from ..ingest.outcomes import ENOUGH_INK
from .hits import Hit, HitList, Metric, PageRecord
from .listing import page_records
from .metrics import Chi2, Fitted, Space
from .specimens import Specimen

_QUERIES_AT_ONCE = 64


class Searcher:
    def __init__(self, store: Store, metric: Metric) -> None:
        self._store, self._metric = store, metric
        self._catalogue, self._metadata = Catalogue(store), Metadata(store)
        self._space: Space = Chi2()
        self._model: str | None = None
        self._sightings: pa.Table | None = None
        # The matrices are small. On a busy machine, threads made them twenty times slower.
        self._one_thread = partial(ThreadpoolController().limit, limits=1)

    def refresh(self) -> "Searcher":
        """Catch up with the archive, reading only what is new."""
        self._store.consistently(self._catch_up)
        return self

    def search(self, specimens: Iterable[Specimen], top: int, rerank: bool) -> HitList:
        """Pool the specimens as one hand, each by its amount of ink."""
        pages, described, amounts, own = {}, {}, {}, {}
        for found in specimens:
            amounts[found.id] = amount = len(found.contours.points)
            pages[found.id] = PageRecord(
                found.id, found.source, found.page, amount < ENOUGH_INK, found.source, {}
            )
            if (place := pc.index(self._pages["id"], found.id).as_py()) >= 0:
                own[found.id] = int(self._rows[place])
            described[found.id] = self._describe(found, own.get(found.id))
        ids = sorted(pages)
        queries = np.array([described[page] for page in ids])
        if len(ids) > 1:
            queries = self._space.pool(queries, [amounts[page] for page in ids])[None]
        (hits,) = self._hits(queries, [list(own.values())], top, rerank, show_own=True)
        little = sum(amounts.values()) < ENOUGH_INK
        # The pages of a long query must not crowd out the answer.
        if len(own) <= max(1, top // 2):
            hits = hits[:top]
        return HitList(hits, tuple(pages.values()), little, self._metric, self._model)

    def neighbours(self, top: int, rerank: bool) -> Iterator[HitList]:
        """Each page's hits, itself left out, in the order of their sources."""
        by_source = pc.sort_indices(self._pages, [("source", "ascending"), ("page", "ascending")])
        order = self._rows[by_source.to_numpy()].tolist()
        for start in range(0, len(order), _QUERIES_AT_ONCE):
            rows = order[start : start + _QUERIES_AT_ONCE]
            found = self._hits(self._space.index.rows(rows), [[row] for row in rows], top, rerank)
            for page, hits in zip(self._records(rows).values(), found, strict=True):
                yield HitList(hits, (page,), page.too_little_ink, self._metric, self._model)

    def _catch_up(self) -> None:
        sightings = self._catalogue.refresh().rows
        self._metadata.refresh()
        table = self._store.pdfs if self._metric == "chi2" else self._store.vectors
        if self._metric == "chi2":
            table.refresh()
        elif (model := model_in_service(self._store)) and model.id != self._model:
            self._space, self._model, self._sightings = Fitted(model), model.id, None
        if sightings is not self._sightings:
            self._sightings, self._pages = None, self._catalogue.pages("indexed")
            if not len(self._pages):
                raise SamehandError(
                    f"{self._store.folder} has no indexed pages yet. Ingest some scans first."
                )
            self._rows = self._space.hold(table, self._pages["reading"].to_pylist())
            self._place_of_row = np.zeros(self._rows.max() + 1, np.int64)
            self._place_of_row[self._rows] = np.arange(len(self._rows))
            self._sightings = sightings

    def _describe(self, specimen: Specimen, row: int | None) -> Floats:
        """An archived page keeps its stored form, which another machine might round otherwise."""
        if row is not None:
            return self._space.index.rows([row]).ravel()
        with self._one_thread():
            return self._space.describe(specimen.contours)

    def _hits(
        self, queries: Floats, own: list[list[int]], top: int, rerank: bool, show_own: bool = False
    ) -> list[tuple[Hit, ...]]:
        with self._one_thread():
            rankings: list[Ranking] = self._space.rank(queries, own, top, rerank)
        lists = [
            [(row, 0.0, True) for row in mine if show_own]
            + [
                (row, far, False)
                for row, far in zip(rows.tolist(), distances.tolist(), strict=True)
            ]
            for mine, (rows, distances) in zip(own, rankings, strict=True)
        ]
        pages = self._records(list({row for hits in lists for row, _, _ in hits}))
        return [
            tuple(pages[hit[0]].as_hit(rank, *hit[1:]) for rank, hit in enumerate(hits, 1))
            for hits in lists
        ]

    def _records(self, rows: Sequence[int]) -> dict[int, PageRecord]:
        sightings = self._pages.take(self._place_of_row[np.array(rows, np.int64)])
        return dict(zip(rows, page_records(sightings, self._metadata), strict=True))
