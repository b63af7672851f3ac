"""Likeness: by how many standard deviations two pages are more alike than strangers are.

A cosine means little alone, since it rises with a shared script, text or pen, and with the amount
of ink. So each pair is judged among other pages, and one threshold serves every archive.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import inv

from ..ingest.arrays import Floats, Integers
from .rerank import cosines_of

type Scores = NDArray[np.float64]

PAGES_A_HAND = 4
"""The most that one hand may have among the pages. More would be taken for its lookalikes."""

ONE_HAND_PDFS = 0.064
TWO_HANDS_PDFS = 0.074
"""Most of a writer's pages are nearer than this, and most of two writers' are not."""

PER_TENFOLD = 0.5
"""Among ten times as many strangers, the most alike is so much more alike, by the normal curve."""

PDF_FLOOR = 0.03
"""Nearer than this, PDFs say little more."""

_PDF_WEIGHT, _JOINT_SCATTER, _LEAST_PDF_SCATTER = 0.3, 1.15, 0.15
_RIDGE = 1.0
_LOOKALIKES = 12
_PRIOR_LOOKALIKES = 5
_NEAR, _PRIOR_NEAR, _CHANCE = 20, 10, 3
# Few pages cannot show how strangers scatter, so the usual scatter counts for this many.
_USUAL_SCATTER, _PRIOR_PAGES = 0.021, 100
# More ink brings out the likeness of strangers too.
_INK_RANGE, _USUAL_INK, _INK_POWER = (15_000, 100_000), 22_000, 0.3


def likeness(cosines: Floats, ink: Integers, most: int = PAGES_A_HAND) -> Scores:
    """For all pairs, where no hand has more than the `most` pages. A page with itself has 0."""
    count = len(cosines)
    # Partial correlations: what two pages share that the others do not explain.
    inverse = inv(
        cosines + np.float32(_RIDGE) * np.eye(count, dtype=np.float32), check_finite=False
    )
    shared = -(1 + _RIDGE) * cosines_of(inverse)
    shared = _beyond_lookalikes(shared, most)
    variances = np.square(1.4826 * typical(shared)) * (count - 1)
    variances = (variances + _PRIOR_PAGES * _USUAL_SCATTER**2) / (count - 1 + _PRIOR_PAGES)
    variances = _among_lookalikes((variances + variances[:, None]) / 2, shared, cosines, most)
    allowance = (np.clip(ink, *_INK_RANGE) / _USUAL_INK) ** (_INK_POWER / 2)
    allowance = allowance.astype(np.float32)
    scatter = np.sqrt(variances) * np.outer(allowance, allowance)
    scores: Scores = shared / scatter
    return scores


def with_pdfs(scores: Scores, distances: Scores, most: int) -> Scores:
    """The PDFs see a little that the vectors miss, which counts where two pages stand alone."""
    nearness = -np.log(distances.clip(0) + PDF_FLOOR).astype(np.float32)
    nearness = _beyond_lookalikes(nearness - np.median(nearness), most)
    deviations = nearness / max(float(nearness.std()), _LEAST_PDF_SCATTER)
    both: Scores = (scores + _PDF_WEIGHT * deviations) / _JOINT_SCATTER
    return both


def _beyond_lookalikes(shared: Floats, most: int) -> Floats:
    """Less what each page shares on average with those that are next nearest to the other."""
    np.fill_diagonal(shared, 0)
    chosen = _next_nearest(shared, most, _LOOKALIKES)
    # A mean of few is drawn towards 0, the more so if it may still hold pages of the hand.
    prior = _PRIOR_LOOKALIKES if most > 2 else 1
    usual = chosen @ shared / (chosen.sum(1, keepdims=True) - chosen + prior)
    beyond: Floats = shared - (usual + usual.T) / 2
    np.fill_diagonal(beyond, 0)
    return beyond


def _among_lookalikes(variances: Floats, shared: Floats, cosines: Floats, most: int) -> Floats:
    """Strangers scatter more where they share a language or a style, and less where they do not.

    So for each pair, the variance is drawn towards that of one page with the other's lookalikes.
    """
    chosen = _next_nearest(cosines, most, _NEAR)
    # The limit keeps out the pages of one hand.
    sums = chosen @ np.minimum(np.square(shared), _CHANCE**2 * variances)
    counts = chosen.sum(1, keepdims=True) - chosen + _PRIOR_NEAR
    near = (sums + _PRIOR_NEAR * variances) / counts
    both: Floats = (near + near.T) / 2
    return both


def _next_nearest(nearness: Floats, most: int, count: int) -> Floats:
    """In each page's row, a 1 for so many pages after the `most` that may be in its hand."""
    apart = -nearness
    np.fill_diagonal(apart, -np.inf)
    # Sorting values is many times faster than sorting places.
    ranked = np.pad(np.sort(apart), ((0, 0), (0, most + count)), constant_values=np.inf)
    chosen: Floats = ((apart >= ranked[:, [most]]) & (apart < ranked[:, [most + count]])).astype(
        nearness.dtype
    )
    return chosen


def typical(values: Floats) -> Floats:
    """The median size in each row. NumPy's `median` takes several times as long."""
    sizes, count = np.sort(np.abs(values)), values.shape[1]
    medians: Floats = (sizes[:, count // 2] + sizes[:, (count - 1) // 2]) / 2
    return medians


def first_few(hands: Integers, most: int = PAGES_A_HAND) -> NDArray[np.int64]:
    """The places of each hand's first pages, in order."""
    order = np.argsort(hands, kind="stable")
    within = np.arange(len(order)) - hands[order].searchsorted(hands[order])
    return np.sort(order[within < most])
