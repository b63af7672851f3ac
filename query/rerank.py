"""Re-ranking a shortlist, in a form that is safe where most writers have one page.

A query's nearest pages share a script, a language and a style, and those drown what tells their
hands apart. So the shortlist is filled by searching for what sets the query apart from them, and
the directions in which it varies most are damped. Then pages that are each other's neighbours
beyond doubt pool their evidence. The best single match stays first.
"""

from collections.abc import Callable
from statistics import median

import numpy as np
from scipy.linalg.lapack import ssyevd

from ..index.kernels import less_blends
from ..index.products import pair_products, products
from ..index.selection import Rows
from ..ingest.arrays import Flags, Floats, Integers
from ..ingest.fingerprint import SAME_LAYOUT, layout_cosines

SHORTLIST = 256
ALWAYS_LISTED = 32
"""So many of the nearest pages are on the shortlist in any case."""

LOOKALIKES = slice(6, 128)
"""The ranks that the query is set apart from."""

# The cosines above which two pages count as one: with one layout, and cropped to another.
# Two scanners give about 0.6, and so do a few pages in one hand.
SAME_PAGE, _NEARLY_IDENTICAL = 0.3, 0.7
_STRONGEST_DIRECTION = 1.2
# Stronger ones are damped to a little below that, since they are the least likely to be a hand.
_OVERSHOOT = 0.15
# Ranks that hold other writers' pages, for all but prolific writers.
_STRANGERS = slice(6, 61)
# Only the surest pairs are pooled at first. That lowers the noise, so the second round asks less.
_LINK_DEVIATIONS = (10, 7)
_FEWEST_PAGES = 12
# With fewer, chance lifts strangers over the many plain matches of a prolific writer.
_DEVIATIONS_TO_HALVE = 4


def set_apart(queries: Integers, vectors: Integers, lookalikes: Rows) -> Floats:
    """What a ridge regression on those rows of the vectors leaves of each query."""
    pairs = pair_products(vectors, lookalikes).astype(np.float64)
    ridge = np.diag(np.diag(pairs).clip(1))
    shares = np.linalg.solve(pairs + ridge, products(queries, vectors, lookalikes).T).T
    return less_blends(queries, shares.astype(np.float32, order="C"), vectors, lookalikes)


def support(pairs: Floats, layouts: Callable[[Rows], Integers]) -> Floats:
    """For each page of the shortlist, the factor from 1 up by which it is drawn to the query.

    `pairs` are the products of all pairs of vectors, with the query first. `layouts` gives the
    fingerprints of the pages at some of those places.
    """
    cosines = cosines_of(pairs)
    # A page is no evidence for itself: the first of its scans stands for them all.
    stand_in = same_page(cosines, layouts, _NEARLY_IDENTICAL).argmax(1)
    stand_in = np.minimum(stand_in, np.arange(len(cosines)))
    while (stand_in[stand_in] != stand_in).any():
        stand_in = stand_in[stand_in]
    pages, page_of = np.unique(stand_in, return_inverse=True)
    if len(pages) < _FEWEST_PAGES:
        return np.ones(len(cosines) - 1, np.float32)
    factors = _support(cosines[pages][:, pages])
    return np.concatenate([[factors.max()], factors])[page_of[1:]]


def same_page(cosines: Floats, layouts: Callable[[Rows], Integers], sure: float = 1) -> Flags:
    """Two copies of one text can have one layout by chance, so the hand must agree too."""
    same = cosines > SAME_PAGE
    if len(close := np.flatnonzero(same.sum(1) > 1)):
        among, theirs = np.ix_(close, close), layouts(close)
        alike = layout_cosines(theirs, theirs) > SAME_LAYOUT
        same[among] &= alike | (cosines[among] > sure)
    return same


def _support(cosines: Floats) -> Floats:
    alike = _whitened(cosines)
    pooled = alike
    for least in _LINK_DEVIATIONS:
        links = _links(pooled, least)
        pooled = cosines_of(links @ alike @ links.T)
    scores = (pooled[0] + 0.02 * alike[0])[1:]
    scores -= median(scores.tolist())
    deviations = scores / (1.4826 * median(np.abs(scores).tolist()) + 1e-9)
    deviations[alike[0, 1:].argmax()] = 1.2 * deviations.max()
    factors: Floats = 1 + np.maximum(deviations - 2, 0) / _DEVIATIONS_TO_HALVE
    return factors


def _whitened(cosines: Floats) -> Floats:
    centred = cosines - cosines.mean(0) - cosines.mean(1)[:, None] + cosines.mean()
    # NumPy would do it in double precision, which takes a third longer.
    variances, axes, _ = ssyevd(centred)
    most = _STRONGEST_DIRECTION * variances.mean()
    damped = variances.clip(0, most) * (most / variances.clip(most)) ** _OVERSHOOT
    return cosines_of((axes * damped) @ axes.T)


def _links(alike: Floats, least: float) -> Floats:
    strangers = np.sort(alike)[:, ::-1][:, _STRANGERS]
    means = strangers.mean(1, keepdims=True)
    deviations = (alike - means) / (strangers.std(1, keepdims=True, mean=means) + 1e-9)
    links: Floats = (np.minimum(deviations, deviations.T) > least).astype(np.float32)
    np.fill_diagonal(links, 1)
    return links


def cosines_of(pairs: Floats) -> Floats:
    lengths = np.sqrt(np.diag(pairs).clip(1e-12))
    return np.asarray(pairs / lengths / lengths[:, None], pairs.dtype)
