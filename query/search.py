"""Hit lists, each from one whole state of an archive."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import ThreadpoolController

from ..index.catalogue import Catalogue
from ..index.metadata import Metadata
from ..index.nearest import Ranking
from ..index.records import placed_ink_in
from ..index.refit import model_in_service
from ..index.shards import among, locate
from ..index.store import Store
from ..ingest.arrays import Flags
from ..ingest.errors import DamagedArchive, SamehandError
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.sheets import plain_spelling
from .boxes import Box
from .filters import Condition, matching
from .hits import Hit, HitList, Metric, PageRecord
from .listing import page_records
from .metrics import Chi2, Fitted, Query, Space
from .specimens import Specimen

_QUERIES_AT_ONCE = 64


@dataclass(frozen=True)
class Terms:
    """Which hits are wanted."""

    top: int
    rerank: bool
    where: Sequence[Condition] = ()
    other_documents: bool = False
    group: str | None = None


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

    def stored(self, page: str, box: Box | None) -> Specimen:
        if (place := self._place(page)) is None:
            raise SamehandError(
                f"no indexed page has the id {page!r}. `samehand pages --json` lists the ids."
            )
        (seen,) = self._pages.slice(place, 1).to_pylist()
        if not box:
            return Specimen(page, seen["source"], seen["page"], seen["ink"], None, None)
        row = self._store.consistently(partial(self._ink, seen["reading"]))
        contours = box.of_ink(*placed_ink_in(row))
        if not (amount := len(contours.points)):
            raise SamehandError(f"the region {box} holds none of the page's stored ink.")
        return Specimen(page, seen["source"], seen["page"], amount, contours, None, whole=False)

    def search(self, specimens: Iterable[Specimen], terms: Terms) -> HitList:
        """Pool the specimens as one hand, each by its amount of ink."""
        allowed = matching(terms.where, self._column, len(self._pages))
        pages, described, amounts, own = {}, {}, {}, {}
        for found in specimens:
            record = PageRecord(found.id, found.source, found.page, False, found.source, {})
            if (place := self._place(found.id)) is not None:
                own[found.id] = row = int(self._rows[place])
                record = self._records([row])[row]
            little = found.amount < ENOUGH_INK
            pages[found.id] = replace(record, source=found.source, too_little_ink=little)
            amounts[found.id] = found.amount
            described[found.id] = self._describe(found, own.get(found.id))
        ids = sorted(pages)
        query = replace(described[ids[0]], own=list(own.values()))
        if len(ids) > 1:
            parts = np.array([described[page].description for page in ids])
            pooled = self._space.pool(parts, [amounts[page] for page in ids])
            query = replace(query, description=pooled, layout=0 * query.layout)
        if terms.other_documents:
            allowed &= ~self._in_documents_of(pages.values(), own)
        (hits,) = self._hits([self._answer(query, allowed, terms)], [list(described.values())])
        little = sum(amounts.values()) < ENOUGH_INK
        return HitList(hits, tuple(pages.values()), little, self._metric, self._model)

    def neighbours(self, top: int, rerank: bool) -> Iterator[HitList]:
        """Each page's hits, itself left out, in the order of their sources."""
        by_source = pc.sort_indices(self._pages, [("source", "ascending"), ("page", "ascending")])
        order = self._rows[by_source.to_numpy()].tolist()
        for start in range(0, len(order), _QUERIES_AT_ONCE):
            rows = order[start : start + _QUERIES_AT_ONCE]
            queries = [self._space.stored(row) for row in rows]
            with self._one_thread():
                rankings = self._space.rank(queries, top, rerank)
            found = self._hits(rankings, [[query] for query in queries])
            for page, hits in zip(self._records(rows).values(), found, strict=True):
                yield HitList(hits, (page,), page.too_little_ink, self._metric, self._model)

    def _catch_up(self) -> None:
        sightings = self._catalogue.refresh().rows
        self._metadata.refresh()
        table = self._store.pdfs if self._metric == "chi2" else self._store.vectors
        model = model_in_service(self._store) if self._metric == "fitted" else None
        self._store.pdfs.refresh()
        if model and model.id != self._model:
            self._space, self._model, self._sightings = Fitted(model), model.id, None
        if sightings is not self._sightings:
            self._sightings, self._pages = None, self._catalogue.pages("indexed")
            if not len(self._pages):
                raise SamehandError(
                    f"{self._store.folder} has no indexed pages yet. Ingest some scans first."
                )
            self._rows = self._space.hold(
                table, self._store.pdfs, self._pages["reading"].to_pylist()
            )
            self._place_of_row = np.zeros(self._rows.max() + 1, np.int64)
            self._place_of_row[self._rows] = np.arange(len(self._rows))
            self._sightings = sightings

    def _place(self, page: str) -> int | None:
        place: int = pc.index(self._pages["id"], page).as_py() if page.isascii() else -1
        return place if place >= 0 else None

    def _ink(self, reading: str) -> pa.Table:
        self._store.ink.refresh()
        for shard, ids in locate(self._store.ink.shards(), [reading]):
            return shard.read(ids=ids)
        raise DamagedArchive.at(self._store.ink.folder, f"it lacks page {reading}")

    def _column(self, name: str) -> pa.ChunkedArray:
        """A value for each page."""
        if name not in (known := sorted({"document", *self._metadata.names()})):
            raise SamehandError(f"there is no column {name!r}. The archive has {', '.join(known)}.")
        if name == "document":
            return self._documents(self._pages)
        return self._metadata.column(name, self._pages["id"])

    def _documents(self, sightings: pa.Table) -> pa.ChunkedArray:
        named = self._metadata.column("document", sightings["id"])
        return pc.if_else(pc.equal(named, ""), sightings["document"], named)

    def _in_documents_of(self, pages: Collection[PageRecord], archived: Collection[str]) -> Flags:
        """A page with copies is in the document of each, unless the user has named its own."""
        rows, documents = self._catalogue.rows, {page.document for page in pages}
        of_rows = self._documents(rows)
        documents.update(of_rows.filter(among(rows["id"], list(archived))).to_pylist())
        # A scan that is not yet ingested belongs to the document that its folder is.
        documents.update(str(Path(p.source).parent) for p in pages if p.id not in archived)
        ids = rows["id"].filter(among(of_rows, documents))
        inside: Flags = pc.is_in(self._pages["id"], ids).to_numpy()
        return inside

    def _describe(self, specimen: Specimen, row: int | None) -> Query:
        """An archived page keeps its stored form, which another machine might round otherwise."""
        stored = None if row is None else self._space.stored(row)
        if stored and specimen.whole:
            return stored
        assert specimen.contours
        with self._one_thread():
            description = self._space.describe(specimen.contours)
        if stored:
            return replace(stored, description=description)
        assert specimen.layout is not None
        return Query(description, specimen.layout, [])

    def _answer(self, query: Query, allowed: Flags, terms: Terms) -> Ranking:
        shown = [row for row in query.own if allowed[self._place_of_row[row]]]
        # The pages of a long query must not crowd out the answer.
        wanted = terms.top - len(shown) * (len(shown) <= max(1, terms.top // 2))
        groups = self._column(plain_spelling(terms.group)) if terms.group else None
        if groups is not None:
            values = groups.filter(allowed)
            wanted = min(
                wanted, len(values.unique()) + pc.sum(pc.equal(values, ""), min_count=0).as_py()
            )
        only, asked = None if allowed.all() else self._rows[allowed], terms.top
        while True:
            with self._one_thread():
                ((rows, distances),) = self._space.rank([query], asked, terms.rerank, only)
            kept = list(range(len(rows)))
            if groups is not None:
                kept = _first_in_groups(groups.take(self._place_of_row[rows]).to_pylist())
            if len(kept) >= wanted or len(rows) < asked:
                break
            asked *= 8
        rows = np.concatenate([np.array(shown, np.int64), rows[kept[:wanted]]])
        distances = np.concatenate([np.zeros(len(shown)), distances[kept[:wanted]]])
        return rows, distances

    def _hits(
        self, rankings: Sequence[Ranking], queries: Sequence[Sequence[Query]]
    ) -> Iterator[tuple[Hit, ...]]:
        """With each ranking go the pages that were searched with."""
        pages = self._records(list({row for rows, _ in rankings for row in rows.tolist()}))
        for (rows, distances), parts in zip(rankings, queries, strict=True):
            own = {row for part in parts for row in part.own}
            scans = {row for part in parts for row in self._space.other_scans(part, rows)} - own
            yield tuple(
                pages[row].as_hit(rank, far, row in own, row in scans)
                for rank, (row, far) in enumerate(
                    zip(rows.tolist(), distances.tolist(), strict=True), 1
                )
            )

    def _records(self, rows: Sequence[int]) -> dict[int, PageRecord]:
        sightings = self._pages.take(self._place_of_row[np.array(rows, np.int64)])
        return dict(zip(rows, page_records(sightings, self._metadata), strict=True))


def _first_in_groups(values: Sequence[str]) -> list[int]:
    """A page without a value is a group of its own."""
    first: dict[str | int, int] = {}
    for place, value in enumerate(values):
        first.setdefault(plain_spelling(value) or place, place)
    return list(first.values())
