"""One state of an archive, as the pages among which hands are judged."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..index.directory import Entry
from ..index.forms import Arrays, Sketched, Vectors, weighted_roots
from ..index.label import disown
from ..index.labelling import WRITER
from ..index.model import quantise
from ..index.nearest import Ranking, stacked
from ..index.records import stored_ink
from ..index.selection import Rows, Selection
from ..index.store import Store
from ..ingest.arrays import Floats, Integers
from ..ingest.contours import Contours
from ..ingest.errors import NoSuchPage, NotReady
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.overlap import overlap
from ..ingest.pdfs import measure
from ..ingest.places import Place
from .boxes import Box
from .company import Company
from .hits import PageRecord
from .links import components
from .listing import record_of
from .rerank import SAME_PAGE, cosines_of, same_page, set_apart
from .scripts import foreignness
from .search import Searcher
from .specimens import Specimen, not_searchable, stored_region

_COMMON_TRAITS = 256
_USUAL_PAGES = 96
_CROPS_TRIED = 2
# Enough to find the nearest few pages. A search needs more, for its whole shortlist.
_FEW_CANDIDATES = 300
# Rounding each cell to -1, 0 or 1 leaves this much of a cosine.
_TERNARY = 0.81


@dataclass(frozen=True)
class Guest:
    """Writing that is asked about: a page, a region of one, or several pages as one hand."""

    pages: tuple[PageRecord, ...]
    vector: Arrays
    roots: Floats
    layout: Integers
    ink: int
    own: tuple[int, ...]
    """Its rows, if it is in the archive."""
    contours: Contours | None = None
    """Unless it is a whole stored page, or several pages."""


class Gallery:
    """Threads may share it."""

    def __init__(self, archive: Place, fitted: Searcher, chi2: Searcher) -> None:
        self.archive, self.searchers = archive, (fitted, chi2)
        self._store = Store(archive)
        self._fitted, self._pdfs = fitted.state, chi2.state
        self.directory, self.model = fitted.state.directory, fitted.state.label.model
        if self.directory.filed.token != self._pdfs.directory.filed.token:
            raise NotReady("the search index is being built. Try again shortly.")
        flags = self._fitted.live.flags
        self.live = self._fitted.live.without(np.arange(len(self._pdfs.live.flags), len(flags)))
        assert isinstance(self._fitted.index.form, Vectors)
        self._form = self._fitted.index.form

    @cached_property
    def shuffled(self) -> Rows:
        return self.present(self.directory.shuffled())

    @cached_property
    def labelled(self) -> Selection:
        return self.live.within(self.directory.having(WRITER))

    @cached_property
    def writers(self) -> int:
        question = "SELECT count(DISTINCT value) FROM facets WHERE name = ?"
        return int(self.directory.ask(question, WRITER)[0][0])

    def present(self, rows: Rows) -> Rows:
        rows = rows[rows < len(self.live.flags)]
        return rows[self.live.flags[rows]]

    def entries(self, rows: Collection[int]) -> dict[int, Entry]:
        """Of those that are still there. Their rows in the index are verified."""
        found = self.directory.entries(rows)
        if not (self._fitted.index.holds(found) or self._fitted.later()):
            raise disown(self._fitted.cache, "fitted")
        return found

    def stored(self, page: str, box: Box | None = None) -> Guest:
        found = self.directory.find(page)
        if not (found and len(self.present(np.array([found[0]])))):
            raise not_searchable(self.directory, page)
        row, entry = found
        vector, roots = self._fitted.index.stored([row]), self._pdfs.index.stored([row])["roots"]
        layout = self._fitted.layouts.stored([row])["layout"][0]
        guest = Guest((record_of(entry),), vector, roots[0], layout, entry["ink"], (row,))
        if not box:
            return guest
        contours = stored_region(self._store, entry["reading"], box)
        return self._described(guest.pages[0], contours, layout, guest.own)

    def guest(self, specimen: Specimen) -> Guest:
        """An archived page keeps its stored form, as in a search."""
        found = self.directory.find(specimen.id)
        own = tuple(self.present(np.array([found[0]])).tolist()) if found else ()
        page = PageRecord(specimen.id, specimen.source, specimen.page, False, specimen.source, {})
        if found:
            page = replace(record_of(found[1]), source=specimen.source)
        if own and specimen.whole:
            return replace(self.stored(specimen.id), pages=(page,))
        assert specimen.contours is not None and specimen.layout is not None
        return self._described(page, specimen.contours, specimen.layout, own)

    def guests(
        self, ids: Iterable[str], specimens: Iterable[Specimen], box: Box | None
    ) -> list[Guest]:
        """Each page once."""
        found = [*(self.stored(page, box) for page in ids), *map(self.guest, specimens)]
        return list({guest.pages[0].id: guest for guest in found}.values())

    def pooled(self, guests: Sequence[Guest]) -> Guest:
        if len(guests) == 1:
            return guests[0]
        amounts = [guest.ink for guest in guests]
        pdfs = {"roots": np.array([guest.roots for guest in guests])}
        return Guest(
            tuple(page for guest in guests for page in guest.pages),
            self._form.pool(stacked([guest.vector for guest in guests]), amounts),
            self._pdfs.index.form.pool(pdfs, amounts)["roots"][0],
            0 * guests[0].layout,
            sum(amounts),
            tuple(row for guest in guests for row in guest.own),
        )

    def contours_of(self, guest: Guest) -> Contours:
        if guest.contours is not None:
            return guest.contours
        if not (found := self.directory.find(guest.pages[0].id)):
            raise NoSuchPage(guest.pages[0].id)
        return stored_ink(self._store, found[1]["reading"])[0]

    def scans_of(self, guests: Sequence[Guest]) -> Rows:
        """The guests' own rows, and those of other scans of their pages, whole or cropped."""
        found = [row for guest in guests for row in guest.own]
        for guest, (rows, _) in zip(
            guests, self.nearest([guest.vector for guest in guests], 32), strict=True
        ):
            company = self.company(rows, [guest])
            same, cosines = company.first_scans[1:] == 0, company.cosines[0, 1:]
            found += rows[same].tolist()
            if guest.contours is not None and not guest.own:
                close = rows[~same & (cosines > SAME_PAGE)][:_CROPS_TRIED].tolist()
                for row, entry in self.directory.entries(close).items():
                    ink = stored_ink(self._store, entry["reading"])[0]
                    found += [row] * overlap(guest.contours, ink)
        return np.unique(np.array(found, np.int64))

    def vectors(self, rows: Rows) -> list[Arrays]:
        kept = self._fitted.index.stored(rows)
        return [{name: cells[[n]] for name, cells in kept.items()} for n in range(len(rows))]

    def nearest(
        self,
        vectors: Sequence[Arrays],
        count: int,
        among: Selection | None = None,
        roughly: bool = False,
    ) -> list[Ranking]:
        index = self._fitted.index
        if roughly:
            index = replace(index, candidates=min(index.candidates, _FEW_CANDIDATES))
        return index.nearest(vectors, count, among or self.live)

    def set_apart(self, vectors: Sequence[Arrays]) -> Sequence[Arrays]:
        """Without the traits that the archive's pages have in common, such as their language."""
        if isinstance(self._form, Sketched):
            # Sketches are whitened already.
            return vectors
        rest = set_apart(stacked(vectors)["vector"], self._sample, np.arange(len(self._sample)))
        return [self._form.keep(quantise(vector)[None]) for vector in rest]

    def company(
        self, rows: Rows, guests: Sequence[Guest] = (), known: Floats | None = None
    ) -> Company:
        """The guests come first, and then the rows, whose cosines may be `known` already."""
        # Known cosines are those of a fair sample already.
        usual = self.shuffled[: _USUAL_PAGES if known is None else 0]
        stored = self._fitted.index.stored
        vectors = self._centre, stored(usual), *(guest.vector for guest in guests), stored(rows)
        cosines = self._cosines(stacked(vectors), known)
        amounts = self.directory.amounts
        ink = np.array([*amounts(usual), *(guest.ink for guest in guests), *amounts(rows)])
        odd = foreignness(cosines[1:, 1:], cosines[0, 1:], ink, len(usual) or len(ink))
        own = slice(1 + len(usual), None)
        to_centre, cosines = cosines[0, own], cosines[own, own].copy()
        odd, ink = odd[len(usual) :], ink[len(usual) :]

        fetched = {place: guest.roots for place, guest in enumerate(guests)}

        def roots(places: Rows) -> Floats:
            if new := [place for place in places.tolist() if place not in fetched]:
                found = self._pdfs.index.stored(rows[np.array(new) - len(guests)])["roots"]
                fetched.update(zip(new, found, strict=True))
            return np.array([fetched[place] for place in places.tolist()])

        theirs = self._fitted.layouts.stored(rows)["layout"]
        layouts = np.vstack([*(guest.layout for guest in guests), theirs])
        first_scans = components(len(ink), *np.nonzero(same_page(cosines, layouts.__getitem__)))
        return Company(cosines, to_centre, odd, ink, first_scans, roots)

    @cached_property
    def _centre(self) -> Arrays:
        model = self.searchers[0].model
        assert model
        return self._form.keep(quantise(model.load().centre)[None])

    @cached_property
    def _sample(self) -> Integers:
        rows = self.shuffled[:_COMMON_TRAITS]
        return self._fitted.index.stored(rows)["vector"]

    def _cosines(self, pages: Arrays, last: Floats | None) -> Floats:
        def part(places: slice) -> Arrays:
            return {name: cells[places] for name, cells in pages.items()}

        sketched, count = isinstance(self._form, Sketched), len(pages["vector"])
        if last is None or sketched:
            cosines = cosines_of(
                self._form.all_products(part(slice(1)), pages, np.arange(1, count))
            )
            cosines = (cosines / _TERNARY).clip(-1, 1) if sketched else cosines
        else:
            new = count - len(last)
            cosines = np.pad(last, (new, 0))
            cosines[:new] = 1 - self._form.distances(part(slice(new)), pages, np.arange(count))
            cosines[:, :new] = cosines[:new].T
        np.fill_diagonal(cosines, 1)
        return cosines

    def _described(
        self, page: PageRecord, contours: Contours, layout: Integers, own: tuple[int, ...]
    ) -> Guest:
        model, ink = self.searchers[0].model, len(contours.points)
        assert model
        vector = self._form.keep(model.load().encode(contours)[None])
        page = replace(page, too_little_ink=ink < ENOUGH_INK)
        return Guest((page,), vector, weighted_roots(measure(contours)), layout, ink, own, contours)
