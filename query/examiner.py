"""The questions about hands, each answered from one state of an archive."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ..index.cache import Cache
from ..index.labelling import WRITER
from ..index.progress import Progress
from ..index.store import Store
from ..ingest.errors import SamehandError
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.places import Place
from ..ingest.spelling import plain_spelling
from .changing import changes_in
from .comparing import compare
from .filters import Condition, matching
from .gallery import Gallery, Guest
from .grouping import sort_pages
from .groups import Sorted
from .identifying import OWN_LABEL, require_writers
from .reference import Reference
from .registers import pages_along
from .search import Searcher, one_thread
from .verdicts import Candidate, Changes, Comparison, Identification

if TYPE_CHECKING:
    from .voting import Classifier, Poll

_POPULATIONS_KEPT = 4


class Examiner:
    """Threads may share it. It keeps what takes long to work out."""

    def __init__(self, archive: Place, fitted: Searcher, chi2: Searcher) -> None:
        self.gallery = Gallery(archive, fitted, chi2)
        self._reference = lru_cache(_POPULATIONS_KEPT)(self._population)

    @classmethod
    def current(
        cls, archive: Place, fitted: Searcher, chi2: Searcher, before: Examiner | None
    ) -> Examiner:
        unchanged = before and before.gallery.searchers == (fitted, chi2)
        return before if before and unchanged else cls(archive, fitted, chi2)

    def compare(self, a: Guest, b: Guest, where: Iterable[str] = ()) -> Comparison:
        """`where` narrows the reference population."""
        return compare(self.gallery, self._reference(tuple(where)), a, b)

    def changes(self, *names: str, most: int | None = None) -> Changes:
        """Along the document that has one of these names."""
        return changes_in(self.gallery, *pages_along(self.gallery.directory, names, most))

    def sort(self, workers: int, progress: Progress) -> Sorted:
        """All pages into hands. The result is kept in the cache too."""
        gallery = self.gallery
        leaders = np.full(len(gallery.live.flags), -1)
        leaders[gallery.shuffled] = sort_pages(gallery, gallery.shuffled, workers, progress)
        found = Sorted(leaders, gallery.directory.filed.token, gallery.model or "")
        found.write(Cache(gallery.archive))
        return found

    def has_sorted(self, found: Sorted | None) -> bool:
        """Whether that is what `sort` would give now."""
        gallery = self.gallery
        return (
            found is not None
            and (found.token, found.model) == (gallery.directory.filed.token, gallery.model)
            and np.array_equal(found.leaders >= 0, gallery.live.flags)
        )

    def classifier(self, progress: Progress) -> Classifier:
        """That of `curvature-svm`, which is trained unless it is in the cache."""
        from .known_hands import classifier_for

        require_writers(self.gallery)
        store = Store(self.gallery.archive)
        return classifier_for(store, self.gallery.directory, self._writers, progress)

    def poll(
        self,
        guests: Sequence[Guest],
        classifier: Classifier,
        top: int,
        show: Callable[[Poll, Classifier], None] | None = None,
    ) -> Identification:
        gallery = self.gallery
        with one_thread():
            scans = gallery.scans_of(guests)
            classifier = classifier.without(scans.tolist())
            poll = classifier.poll(map(gallery.contours_of, guests))
        if show:
            show(poll, classifier)
        known = gallery.labelled.without(scans)
        candidates = tuple(
            Candidate(
                found.writer,
                found.support,
                known.within(
                    gallery.directory.having(WRITER, [plain_spelling(found.writer)])
                ).count,
                votes=found.votes,
                confidence=found.confidence,
            )
            for found in poll.candidates[:top]
        )
        little = not poll.allographs or sum(guest.ink for guest in guests) < ENOUGH_INK
        return Identification(
            None if little else poll.writer,
            candidates,
            "too little ink" if little else "named" if poll.writer else "tie",
            "curvature-svm",
            tuple(page for guest in guests for page in guest.pages),
            warnings=(OWN_LABEL,) * (known.count < gallery.labelled.count),
        )

    @cached_property
    def _writers(self) -> dict[int, str]:
        """By row, with one spelling for each."""
        question = (
            "SELECT row, value FROM cells JOIN pages USING (id) WHERE name = ? AND value != ''"
        )
        spellings: dict[str, str] = {}
        return {
            row: spellings.setdefault(plain_spelling(name), name)
            for row, name in sorted(self.gallery.directory.ask(question, WRITER))
        }

    def _population(self, where: tuple[str, ...]) -> Reference:
        found = matching(self.gallery.directory, self.gallery.live, map(Condition.parse, where))
        if not found.pages.count:
            raise SamehandError(" ".join(["no page meets the conditions.", *found.warnings]))
        with one_thread():
            return Reference.of(self.gallery, found.pages, where)
