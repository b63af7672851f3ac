"""Where the hand changes along a document."""

from collections.abc import Sequence
from heapq import heappop, heappush

import numpy as np

from ..index.directory import Entry
from ..index.selection import Rows
from ..ingest.outcomes import ENOUGH_INK
from .company import Company
from .gallery import Gallery
from .grouping import sort_pages
from .likeness import PAGES_A_HAND, Scores, first_few
from .links import joined
from .listing import record_of
from .search import one_thread
from .sorting import (
    TWO_PAGES,
    allowance,
    hands_in,
    pdf_agreement,
    prolific_hands,
    spread,
)
from .verdicts import Changes, PlacedPage

THRESHOLD = 1.87
"""It is lower than for any two pages, since neighbours in a document mostly share their hand."""

_REACH = 4
"""So many pages on each side of a gap speak for it."""

_WINDOW, _OVERLAP = 256, 16
_ROUNDS = 3
_STRANGERS = 160
_PDF_WEIGHT = 1.5


def changes_in(gallery: Gallery, document: str, pages: Sequence[tuple[int, Entry]]) -> Changes:
    """`pages` are in the document's order, with their rows."""
    rows = np.array([row for row, entry in pages if entry["ink"] >= ENOUGH_INK], np.int64)
    rows = gallery.present(rows)
    with one_thread():
        gaps, hands = _evidence(gallery, rows)
    runs = np.concatenate([[0], np.cumsum(gaps < THRESHOLD)])[: len(rows)]
    judged = zip(_numbered(runs, hands), [None, *gaps.tolist()], strict=False)
    found = dict(zip(rows.tolist(), judged, strict=True))
    placed = []
    for row, entry in pages:
        hand, gap = found.get(row, (None, None))
        placed.append(PlacedPage(record_of(entry), hand, gap, gap is not None and gap < THRESHOLD))
    places = tuple(place for place, page in enumerate(placed, 1) if page.change)
    return Changes(document, places, tuple(placed), THRESHOLD, gallery.model)


def _evidence(gallery: Gallery, rows: Rows) -> tuple[Scores, Rows]:
    """That for one hand across each gap. Then the hands, regardless of order."""
    gaps, hands = np.zeros(max(len(rows) - 1, 0)), np.arange(len(rows))
    for start in range(0, len(gaps), _WINDOW):
        before = min(start, _OVERLAP)
        own = rows[start - before : start + _WINDOW + _OVERLAP]
        company = _with_strangers(gallery, own)
        hands = _hands_along(company)
        gaps[start : start + _WINDOW] = _between_runs(company, hands, len(own))[before:][:_WINDOW]
    if len(gaps) > _WINDOW:
        return gaps, sort_pages(gallery, rows, 1, lambda *_: None)
    return gaps, hands[: len(rows)]


def _between_runs(company: Company, hands: Rows, count: int) -> Scores:
    """The evidence across the gaps among so many first pages.

    An uneven scribe's pages fall into several runs, which pass for each other's lookalikes. So each
    change is weighed again, with every run pooled as one page, until no more runs join.
    """
    gaps = _gaps(_band(company, hands, count))
    for _ in range(_ROUNDS):
        changes = np.flatnonzero(gaps < THRESHOLD)
        if not 0 < len(changes) < len(gaps):
            break
        starts = np.concatenate([[0], changes + 1, np.arange(count, len(company))])
        pooled = company.pooled(starts)
        # Pooling brings out the likeness of strangers too, so as much is asked as of any two pages,
        # however few the runs are.
        alike = hands_in(pooled, caution=float(allowance(2 / len(pooled))))
        again = _gaps(_band(pooled, alike, len(changes) + 1)) - TWO_PAGES + THRESHOLD
        gaps[changes] = np.maximum(gaps[changes], again)
        if (again < THRESHOLD).all():
            break
    return gaps


def _hands_along(company: Company) -> Rows:
    """A long run in which no few pages stand out together is more likely one hand than many."""
    hands, loosely = hands_in(company), prolific_hands(company, loosely=True)
    sizes = np.bincount(hands)[hands]
    in_small_hands = np.bincount(loosely, (sizes > 1) & (sizes <= PAGES_A_HAND))
    taken = (in_small_hands < np.bincount(loosely) / 2)[loosely]
    return joined(hands, np.where(taken, loosely, np.arange(len(hands))))


def _with_strangers(gallery: Gallery, own: Rows) -> Company:
    """These pages, and then others of the archive that look like them."""
    probes = gallery.vectors(spread(own, 16))
    found = gallery.nearest(probes, _STRANGERS // len(probes), gallery.live.without(own))
    return gallery.company(np.append(own, np.unique(np.concatenate([rows for rows, _ in found]))))


def _band(company: Company, hands: Rows, count: int) -> Scores:
    """At (page, n), the evidence that the page n + 1 further on is in the same hand."""
    originals, width = company.originals(), 2 * _REACH - 1
    shown = originals[first_few(hands[originals])]
    likeness = company.likeness(shown)
    # A page that was thinned out is as alike to others as its hand is.
    stands_for = (hands[:count, None] == hands[shown]).astype(np.float32)
    stands_for[shown[shown < count]] = np.eye(len(shown))[shown < count]
    stands_for /= stands_for.sum(1, keepdims=True)
    evidence = stands_for @ likeness @ stands_for.T
    band = np.zeros((count, width))
    # One fetch, and not one for each page.
    company.roots(np.arange(count))
    for page in range(count - 1):
        later = np.arange(page + 1, min(page + 1 + width, count))
        agreement = pdf_agreement(company.pdf_distances(np.array([page]), later)[0])
        found = evidence[page, later] + _PDF_WEIGHT * agreement
        band[page, : len(later)] = np.where(
            hands[later] == hands[page], found.clip(TWO_PAGES), found
        )
    return band


def _gaps(band: Scores) -> Scores:
    """The evidence across each gap, when runs of pages are joined in the order of that evidence."""
    count = max(len(band) - 1, 0)
    gaps, open_ = band[:count, 0].copy(), np.ones(count, np.bool_)

    def across(gap: int) -> float:
        first = last = gap
        while first > max(gap - _REACH + 1, 0) and not open_[first - 1]:
            first -= 1
        while last + 1 < min(gap + _REACH, count) and not open_[last + 1]:
            last += 1
        return float(np.mean([band[a, gap - a : last + 1 - a] for a in range(first, gap + 1)]))

    waiting = sorted(zip((-gaps).tolist(), range(count), strict=True))
    while waiting and -waiting[0][0] >= THRESHOLD:
        lack, best = heappop(waiting)
        # An entry is out of date once its gap has been weighed again.
        if open_[best] and gaps[best] == -lack:
            open_[best] = False
            for gap in range(max(best - _REACH, 0), min(best + _REACH + 1, count)):
                if open_[gap]:
                    gaps[gap] = evidence = across(gap)
                    heappush(waiting, (-evidence, gap))
    return gaps


def _numbered(runs: Rows, hands: Rows) -> list[int]:
    """Runs whose pages are mostly in one hand share a number, unless a change lies between them."""
    earlier: dict[int, int] = {}
    links = []
    for run, own in enumerate(
        np.split(hands, np.flatnonzero(np.diff(runs)) + 1) if len(runs) else []
    ):
        names, counts = np.unique(own, return_counts=True)
        links.append(earlier.setdefault(int(names[counts.argmax()]), run))
        if run and links[-1] == links[-2]:
            links[-1] = run
    _, numbers = np.unique(links, return_inverse=True)
    found: list[int] = (numbers[runs] + 1).tolist()
    return found
