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

PDF_FLOOR = 0.03
"""Nearer than this, PDFs say little more."""

_PDF_WEIGHT, _JOINT_SCATTER, _LEAST_PDF_SCATTER = 0.3, 1.15, 0.15
_RIDGE = 1.0
_LOOKALIKES = 12
_PRIOR_LOOKALIKES = 5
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
    variances = np.square(1.4826 * np.median(np.abs(shared), 1)) * (count - 1)
    variances = (variances + _PRIOR_PAGES * _USUAL_SCATTER**2) / (count - 1 + _PRIOR_PAGES)
    allowance = (np.clip(ink, *_INK_RANGE) / _USUAL_INK) ** (_INK_POWER / 2)
    scatter = np.sqrt((variances + variances[:, None]) / 2) * np.outer(allowance, allowance)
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
    order = np.argsort(np.diag(np.full(len(shared), -9, np.float32)) - shared)
    chosen = np.zeros_like(shared)
    np.put_along_axis(chosen, order[:, most : most + _LOOKALIKES], 1, 1)
    # A mean of few is drawn towards 0, the more so if it may still hold pages of the hand.
    prior = _PRIOR_LOOKALIKES if most > 2 else 1
    usual = chosen @ shared / (chosen.sum(1, keepdims=True) - chosen + prior)
    beyond: Floats = shared - (usual + usual.T) / 2
    np.fill_diagonal(beyond, 0)
    return beyond


def first_few(hands: Integers, most: int = PAGES_A_HAND) -> NDArray[np.int64]:
    """The places of each hand's first pages, in order."""
    order = np.argsort(hands, kind="stable")
    within = np.arange(len(order)) - hands[order].searchsorted(hands[order])
    return np.sort(order[within < most])
