"""Hit lists, each from one whole state of an archive."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from ..index.directory import IN_DOCUMENT, Entry
from ..index.indexes import Indexes, State
from ..index.models import StoredModel
from ..index.nearest import Ranking, stacked
from ..index.selection import Selection
from ..index.store import Store
from ..ingest.errors import NoSuchPage, NotReady, SamehandError
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.places import Place
from ..ingest.sheets import plain_spelling
from .boxes import Box
from .filters import Matching, known_column, matching
from .hits import METRICS, Hit, HitList, Metric, PageRecord
from .listing import record_of
from .metrics import Fitted, Query, Space
from .question import Question
from .specimens import Specimen, describe, stored_region

_QUERIES_AT_ONCE = 64
_FILTERS_KEPT = 16


class Searchers:
    """One object is for one thread."""

    def __init__(self, store: Store) -> None:
        self.indexes, self._archive = Indexes(store), store.folder
        self._latest: dict[Metric, Searcher] = {}

    def current(self, metric: Metric, may_build: bool = True) -> "Searcher":
        if metric not in METRICS:
            raise SamehandError(f"there is no metric {metric!r}. Choose {' or '.join(METRICS)}.")
        state = self.indexes.current(metric, may_build)
        if metric not in self._latest or self._latest[metric].state is not state:
            self._latest[metric] = Searcher(self._archive, state, metric)
        return self._latest[metric]


class Searcher:
    """Threads may share it. A page that is removed meanwhile is in no later hit list."""

    def __init__(self, archive: Place, state: State, metric: Metric) -> None:
        self.state, self._directory = state, state.directory
        self.model = StoredModel(archive, state.label.model) if state.label.model else None
        """It describes images. Without one, their PDFs do."""
        self._archive, self._metric = archive, metric
        space = Fitted if metric == "fitted" else Space
        self._space = space(state.index, state.layouts.pages["layout"], state.live)
        self._matching = lru_cache(_FILTERS_KEPT)(partial(matching, state.directory, state.live))

    def check(self, question: Question) -> Matching:
        """Raises what is wrong with its columns, before any image is read for it."""
        if question.group:
            known_column(plain_spelling(question.group), self._directory.columns)
        return self._matching(question.where)

    def search(self, specimens: Iterable[Specimen], question: Question) -> HitList:
        """Pool the stored pages and the specimens as one hand, each by its amount of ink."""
        matched = self.check(question)
        with one_thread():
            own = self._archived(question.ids)
            stored = [self._stored(page, own.get(page), question.box) for page in question.ids]
            found = {specimen.id: specimen for specimen in chain(stored, specimens)}
            own |= self._archived(page for page in found if page not in own)
            parts = {page: self._query(found[page], own.get(page)) for page in sorted(found)}
            query = replace(next(iter(parts.values())), own=[row for row, _ in own.values()])
            if len(parts) > 1:
                descriptions = stacked([part.description for part in parts.values()])
                pooled = self.state.index.form.pool(descriptions, [found[p].amount for p in parts])
                query = replace(query, description=pooled, layout=0 * query.layout)
            allowed = matched.pages
            if question.other_documents:
                documents = _documents(found, own)
                allowed = allowed.without(self._directory.having(IN_DOCUMENT, documents))
            records = {row: record_of(entry) for row, entry in own.values()}
            answer = self._answer(query, records, allowed, question)
            hits = self._hits(*answer, list(parts.values()))
        pages = tuple(_record(specimen, own.get(page)) for page, specimen in found.items())
        little = sum(specimen.amount for specimen in found.values()) < ENOUGH_INK
        return HitList(hits, pages, little, self._metric, self.state.label.model, matched.warnings)

    def neighbours(self, top: int, rerank: bool) -> Iterator[HitList]:
        """Each page's hits, itself left out, in the order of their sources."""
        order, live = self._directory.by_source(), self.state.live
        order = order[order < len(live.flags)].tolist()
        for start in range(0, len(order), _QUERIES_AT_ONCE):
            queries = [self._space.stored(row) for row in order[start : start + _QUERIES_AT_ONCE]]
            with one_thread():
                rankings = self._space.rank(queries, top, rerank, live)
            wanted = {row for rows, _ in rankings for row in rows.tolist()}
            pages = self._records([*wanted, *(query.own[0] for query in queries)])
            for query, ranking in zip(queries, rankings, strict=True):
                if page := pages.get(query.own[0]):
                    hits, model = self._hits(ranking, pages, [query]), self.state.label.model
                    yield HitList(hits, (page,), page.too_little_ink, self._metric, model)

    def _stored(self, page: str, archived: tuple[int, Entry] | None, box: Box | None) -> Specimen:
        if not archived:
            if self._directory.find(page):
                raise NotReady("the page is not in the search index yet. Try again shortly.")
            raise NoSuchPage(page)
        _, entry = archived
        found = Specimen(page, entry["source"], entry["page"], entry["ink"])
        if not box:
            return found
        contours = stored_region(Store(self._archive), entry["reading"], box)
        cells = describe(contours, self.model)
        return replace(found, amount=len(contours.points), cells=cells, whole=False)

    def _archived(self, pages: Iterable[str]) -> dict[str, tuple[int, Entry]]:
        found = filter(None, map(self._directory.find, pages))
        return {e["id"]: (row, e) for row, e in found if row < len(self.state.live.flags)}

    def _query(self, specimen: Specimen, archived: tuple[int, Entry] | None) -> Query:
        """An archived page keeps its stored form, which another machine might round otherwise."""
        stored = archived and self._space.stored(archived[0])
        if stored and specimen.whole:
            return stored
        if specimen.cells is None or not (stored or specimen.layout is not None):
            raise NoSuchPage(specimen.id)
        description = self.state.index.form.keep(specimen.cells[None])
        if stored:
            return replace(stored, description=description)
        assert specimen.layout is not None
        return Query(description, specimen.layout, [])

    def _answer(
        self, query: Query, own: dict[int, PageRecord], allowed: Selection, question: Question
    ) -> tuple[Ranking, dict[int, PageRecord]]:
        """Where hits fall away, the search goes on without the groups that have been seen."""
        best = {row: 0.0 for row in query.own if allowed.flags[row]}
        # The pages of a long query must not crowd out the answer.
        wanted = question.top + len(best) * (len(best) > max(1, question.top // 2))
        pages, groups = dict(own), set[str]()
        column, asked = plain_spelling(question.group or ""), question.top
        while len(best) < wanted:
            asked = max(asked, _QUERIES_AT_ONCE if column else 0)
            ((rows, distances),) = self._space.rank([query], asked, question.rerank, allowed)
            pages |= self._records(rows.tolist())
            for row, distance in zip(rows.tolist(), distances.tolist(), strict=True):
                group = plain_spelling(pages[row].value(column)) if row in pages and column else ""
                if row in pages and len(best) < wanted and not (group and group in groups):
                    best[row] = distance
                    groups.add(group)
            if len(rows) < asked or len(best) == wanted:
                break
            allowed = allowed.without(rows).without(self._directory.having(column, groups - {""}))
            asked = min(2 * asked, 16 * question.top)
        return (np.array(list(best), np.int64), np.array(list(best.values()))), pages

    def _hits(
        self, ranking: Ranking, pages: dict[int, PageRecord], parts: Sequence[Query]
    ) -> tuple[Hit, ...]:
        """`parts` are the pages that were searched with."""
        (rows, distances), own = ranking, {row for part in parts for row in part.own}
        others = rows.compress([row not in own for row in rows.tolist()])
        scans = {row for part in parts for row in self._space.other_scans(part, others)}
        present = (
            pair for pair in zip(rows.tolist(), distances.tolist(), strict=True) if pair[0] in pages
        )
        return tuple(
            pages[row].as_hit(rank, distance, row in own, row in scans)
            for rank, (row, distance) in enumerate(present, 1)
        )

    def _records(self, rows: list[int]) -> dict[int, PageRecord]:
        return {row: record_of(entry) for row, entry in self._directory.entries(rows).items()}


def one_thread() -> AbstractContextManager[object]:
    """The matrices are small. On a busy machine, threads made them twenty times slower."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _record(specimen: Specimen, archived: tuple[int, Entry] | None) -> PageRecord:
    source, little = specimen.source, specimen.amount < ENOUGH_INK
    if archived:
        return replace(record_of(archived[1]), source=source, too_little_ink=little)
    return PageRecord(specimen.id, source, specimen.page, little, source, {})


def _documents(found: dict[str, Specimen], own: dict[str, tuple[int, Entry]]) -> set[str]:
    """A scan that is not yet ingested belongs to the document that its file or folder is."""
    new = [specimen.source for page, specimen in found.items() if page not in own]
    archived = (document for _, entry in own.values() for document in entry["documents"])
    return {*archived, *new, *(str(Path(source).parent) for source in new)}
