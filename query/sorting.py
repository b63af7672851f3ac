"""Sorting one company of pages into hands.

Most hands show as a few pages that stand out from their lookalikes. A hand with many pages cannot:
they are each other's lookalikes, and the model, which is fitted to them, sees little that they
share. It shows as a well-separated branch of the pages' tree, within which the PDFs agree.
"""

from collections.abc import Iterator

import numpy as np

from ..index.selection import Rows
from .company import Company
from .likeness import ONE_HAND_PDFS, PAGES_A_HAND, PDF_FLOOR, Scores, first_few
from .links import joined

TWO_PAGES = 5.2
"""The likeness at which two lone pages are taken for one hand."""

# A mean over more pages has less chance in it.
_PAGE_AND_HAND, _TWO_HANDS = 3.7, 2.8
# In a tiny archive, a hand's own pages hide its likeness.
_ALLOWANCE_FOR_SHARE = 10.0

_PROLIFIC_PAGES = 10
_SEPARATION = 0.035
_CLEAR_SEPARATION, _LOOSE_PDFS = 0.07, 0.09
_FURTHER_ACROSS = 0.03
_PAGES_TO_PROBE = 16


def hands_in(company: Company, known: Rows | None = None, caution: float = 0.0) -> Rows:
    """A number for each page's hand. Pages with the same `known` number stay together."""
    hands = prolific_hands(company)
    if known is not None:
        hands = joined(hands, known)
    originals = company.originals()
    # Once the larger hands are thinned out, more of the rest stand out.
    for _ in range(2):
        shown = originals[first_few(hands[originals])]
        merged = _merged(company.likeness(shown), hands[shown], caution)
        renumbered = np.arange(len(company))
        renumbered[hands[shown]] = merged
        hands = renumbered[hands]
        if np.bincount(merged).max() <= PAGES_A_HAND:
            break
    return joined(hands, company.first_scans)


def prolific_hands(company: Company, loosely: bool = False) -> Rows:
    """Each other page has a number of its own, which only its other scans share.

    Taken `loosely`, a branch that stands clear of the rest needs less agreement.
    """
    hands, originals = np.arange(len(company)), company.originals()
    for places in _branches(company, originals, loosely):
        hands[places] = places[0]
    return hands[company.first_scans]


def _branches(company: Company, pages: Rows, loosely: bool) -> Iterator[Rows]:
    """The largest that are each in one hand."""
    if len(pages) < _PROLIFIC_PAGES:
        return
    from scipy.cluster.hierarchy import leaves_list, linkage

    count = len(pages)
    distances = 1 - company.cosines[np.ix_(pages, pages)][~np.tri(count, dtype=np.bool_)]
    tree = linkage(distances.clip(0), "average")
    # In this order each branch is a run of pages, with its left side first.
    leaves, sizes = pages[leaves_list(tree)], [1] * count + tree[:, 3].astype(int).tolist()
    waiting = [(2 * count - 2, 0, np.inf)]
    while waiting:
        branch, start, above = waiting.pop()
        if sizes[branch] < _PROLIFIC_PAGES:
            continue
        left, right, height, _ = tree[branch - count].tolist()
        own, middle = leaves[start : start + sizes[branch]], sizes[int(left)]
        clear = loosely and _CLEAR_SEPARATION <= above - height < np.inf
        limit = _LOOSE_PDFS if clear else ONE_HAND_PDFS
        if above - height >= _SEPARATION and (within := _pdfs_within(company, own)) <= limit:
            sides = (spread(side, _PAGES_TO_PROBE) for side in (own[:middle], own[middle:]))
            even = np.median(company.pdf_distances(*sides)) <= within + _FURTHER_ACROSS
            # In some scripts strangers' PDFs agree too, but those of one hand then agree better.
            if even and within <= _pdfs_of_nearest(company, own) + _FURTHER_ACROSS * (1 + clear):
                # A median cannot show one page of a stranger's that has sunk in among them.
                each = np.median(company.pdf_distances(own, spread(own, _PAGES_TO_PROBE)), 1)
                if len(typical := own[each <= within + _FURTHER_ACROSS * (1 + loosely)]):
                    yield typical
                continue
            # Without the odd side, the other is as separate from the rest as both were.
            height = above
        waiting += [(int(left), start, height), (int(right), start + middle, height)]


def _pdfs_within(company: Company, pages: Rows) -> float:
    some = spread(pages, 2 * _PAGES_TO_PROBE)
    return float(np.median(company.pdf_distances(some, some)[np.triu_indices(len(some), 1)]))


def _pdfs_of_nearest(company: Company, pages: Rows) -> float:
    """The usual distance to the page that is nearest by the vectors."""
    some = spread(pages, 2 * _PAGES_TO_PROBE)
    cosines = np.where(some[:, None] == pages, -1, company.cosines[np.ix_(some, pages)])
    return float(np.median(company.paired_distances(some, pages[cosines.argmax(1)])))


def pdf_agreement(distances: Scores) -> Scores:
    """Above 0 where PDFs are as near as one hand's usually are."""
    agreement: Scores = np.log((ONE_HAND_PDFS + PDF_FLOOR) / (distances.clip(0) + PDF_FLOOR))
    return agreement


def allowance(share: Scores | float) -> Scores:
    """So much less likeness is asked of two hands that have this share of the pages."""
    found: Scores = _ALLOWANCE_FOR_SHARE * np.minimum(share, 0.5) ** 2
    return found


def spread(places: Rows, most: int) -> Rows:
    count = min(most, len(places))
    return places[np.arange(count) * len(places) // max(count, 1)]


def _merged(scores: Scores, hands: Rows, caution: float) -> Rows:
    """Average linkage. Two hands merge when each is the other's best, and good enough."""
    names, hands = np.unique(hands, return_inverse=True)
    flat = scores.astype(np.float64).ravel()
    while len(names) > 1:
        sizes, every = np.bincount(hands), np.arange(len(names))
        sums = np.bincount((hands[:, None] * len(names) + hands).ravel(), flat)
        means = sums.reshape(len(names), -1) / np.outer(sizes, sizes)
        most = allowance(2 * sizes.max() / len(hands))
        # Few pairs can reach what is needed, so the rest are spared the work.
        some, others = np.nonzero(means > min(_TWO_HANDS, _PAGE_AND_HAND) - most)
        share = (sizes[some] + sizes[others]) / len(hands)
        lone = (sizes == 1).astype(np.int8)
        needed = np.array([_TWO_HANDS, _PAGE_AND_HAND, TWO_PAGES])[lone[some] + lone[others]]
        margins = np.full(means.shape, -np.inf)
        margins[some, others] = means[some, others] - needed + allowance(share) - caution
        np.fill_diagonal(margins, -np.inf)
        best = margins.argmax(1)
        joins = (best[best] == every) & (best < every) & (margins[every, best] > 0)
        if not joins.any():
            break
        kept, renumbered = np.unique(np.where(joins, best, every), return_inverse=True)
        names, hands = names[kept], renumbered[hands]
    found: Rows = names[hands]
    return found
