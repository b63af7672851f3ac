"""Hit lists, each from one whole state of an archive."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from ..index.directory import IN_DOCUMENT, Entry
from ..index.indexes import State
from ..index.label import disown
from ..index.models import StoredModel
from ..index.nearest import Ranking, stacked
from ..index.selection import Rows, Selection
from ..index.store import Store
from ..ingest.errors import NoSuchPage
from ..ingest.fingerprint import SIDE
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.places import Place
from ..ingest.spelling import plain_spelling
from .boxes import Box
from .filters import known_column, matching
from .hits import Hit, HitList, Metric, PageRecord
from .listing import record_of
from .metrics import Fitted, Query, Space
from .question import Question
from .specimens import Specimen, describe, not_searchable, stored_region

_QUERIES_AT_ONCE = 64
_FILTERS_KEPT = 16

type Entries = dict[int, Entry]


class Searcher:
    """Threads may share it. A page that is removed meanwhile is in no later hit list."""

    def __init__(self, archive: Place, state: State, metric: Metric) -> None:
        self.state, self._directory = state, state.directory
        self.model = StoredModel(archive, state.label.model) if state.label.model else None
        """It describes images. Without one, their PDFs do."""
        self._archive, self._metric = archive, metric
        space = Fitted if metric == "fitted" else Space
        self._space = space(state.index, state.layouts, state.live)
        self._successor: Searcher | None = None
        self._matching = lru_cache(_FILTERS_KEPT)(partial(matching, state.directory, state.live))

    def check(self, question: Question) -> None:
        """Raises what is wrong with its columns, before any image is read for it."""
        if question.group:
            known_column(plain_spelling(question.group), self._directory.columns)
        self._matching(question.where)

    def search(self, specimens: Iterable[Specimen], question: Question) -> HitList:
        """Pool the stored pages and the specimens as one hand, each by its amount of ink."""
        self.check(question)
        with one_thread():
            own = self._archived(question.ids)
            stored = [self._stored(page, own.get(page), question.box) for page in question.ids]
            found = {specimen.id: specimen for specimen in chain(stored, specimens)}
            own |= self._archived(page for page in found if page not in own)
            return self._settled(lambda searcher: searcher._search(found, own, question))

    def neighbours(self, top: int, rerank: bool) -> Iterator[HitList]:
        """Each page's hits, itself left out, in the order of their sources."""
        order = self._directory.by_source()
        order = order[order < len(self.state.live.flags)]
        for rows in np.split(order, range(_QUERIES_AT_ONCE, len(order), _QUERIES_AT_ONCE)):
            with one_thread():
                lists = self._settled(
                    partial(Searcher._neighbours, rows=rows, top=top, rerank=rerank)
                )
            yield from lists

    def _settled[Result](self, work: Callable[[Searcher], tuple[Result, Entries]]) -> Result:
        """Work again if pages were removed meanwhile, and verify the rows that the result shows."""
        searcher = self._successor or self
        while True:
            (own := copy.copy(searcher))._space = searcher._space.for_one_search()
            result, shown = work(own)
            whole = own._space.index.holds(shown)
            if not (later := searcher.state.later()):
                break
            self._successor = searcher = Searcher(self._archive, later, self._metric)
        if not whole:
            raise disown(self.state.cache, self._metric)
        return result

    def _search(
        self, found: dict[str, Specimen], own: dict[str, tuple[int, Entry]], question: Question
    ) -> tuple[HitList, Entries]:
        own = {page: held for page, held in own.items() if self.state.live.flags[held[0]]}
        parts = {page: self._query(found[page], own.get(page)) for page in sorted(found)}
        query = replace(next(iter(parts.values())), own=[row for row, _ in own.values()])
        if len(parts) > 1:
            descriptions = stacked([part.description for part in parts.values()])
            pooled = self.state.index.form.pool(descriptions, [found[p].amount for p in parts])
            query = replace(query, description=pooled, layout=np.zeros(SIDE**2, np.int8))
        allowed = (matched := self._matching(question.where)).pages
        if question.other_documents:
            allowed = allowed.without(self._directory.having(IN_DOCUMENT, _documents(found, own)))
        ranking, entries = self._answer(query, dict(own.values()), allowed, question)
        hits = self._hits(ranking, entries, list(parts.values()))
        pages = tuple(_record(specimen, own.get(page)) for page, specimen in found.items())
        little = sum(specimen.amount for specimen in found.values()) < ENOUGH_INK
        model = self.state.label.model
        return HitList(hits, pages, little, self._metric, model, matched.warnings), entries

    def _neighbours(self, rows: Rows, top: int, rerank: bool) -> tuple[list[HitList], Entries]:
        live, lists = self.state.live, []
        queries = [self._space.stored(row) for row in rows[live.flags[rows]].tolist()]
        rankings = self._space.rank(queries, top, rerank, live) if queries else []
        wanted = {row for found, _ in rankings for row in found.tolist()}
        entries = self._directory.entries([*wanted, *(query.own[0] for query in queries)])
        for query, ranking in zip(queries, rankings, strict=True):
            if entry := entries.get(query.own[0]):
                hits, page = self._hits(ranking, entries, [query]), record_of(entry)
                model = self.state.label.model
                lists.append(HitList(hits, (page,), page.too_little_ink, self._metric, model))
        return lists, entries

    def _stored(self, page: str, archived: tuple[int, Entry] | None, box: Box | None) -> Specimen:
        if not archived:
            raise not_searchable(self._directory, page)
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
        self, query: Query, own: Entries, allowed: Selection, question: Question
    ) -> tuple[Ranking, Entries]:
        """Where hits fall away, the search goes on without the groups that have been seen."""
        best = {row: 0.0 for row in query.own if allowed.flags[row]}
        # The pages of a long query must not crowd out the answer.
        wanted = question.top + len(best) * (len(best) > max(1, question.top // 2))
        pages, groups = dict(own), set[str]()
        column, asked = plain_spelling(question.group or ""), question.top
        while len(best) < wanted:
            asked = max(asked, _QUERIES_AT_ONCE if column else 0)
            ((rows, distances),) = self._space.rank([query], asked, question.rerank, allowed)
            pages |= self._directory.entries(rows.tolist())
            for row, distance in zip(rows.tolist(), distances.tolist(), strict=True):
                group = (
                    row in pages and column and plain_spelling(record_of(pages[row]).value(column))
                )
                if len(best) < wanted and not (group and group in groups):
                    best[row] = distance
                    groups.add(group or "")
            if len(rows) < asked or len(best) == wanted:
                break
            allowed = allowed.without(rows).without(self._directory.having(column, groups - {""}))
            asked = min(2 * asked, 16 * question.top)
        return (np.array(list(best), np.int64), np.array(list(best.values()))), pages

    def _hits(self, ranking: Ranking, pages: Entries, parts: Sequence[Query]) -> tuple[Hit, ...]:
        """`parts` are the pages that were searched with."""
        (rows, distances), own = ranking, {row for part in parts for row in part.own}
        others = rows.compress([row not in own for row in rows.tolist()])
        scans = {row for part in parts for row in self._space.other_scans(part, others)}
        present = (
            pair for pair in zip(rows.tolist(), distances.tolist(), strict=True) if pair[0] in pages
        )
        return tuple(
            record_of(pages[row]).as_hit(rank, distance, row in own, row in scans)
            for rank, (row, distance) in enumerate(present, 1)
        )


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
