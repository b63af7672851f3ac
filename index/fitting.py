"""Fitting a model to a sample of pages.

Parts of one page differ in their text, and one page at two sizes differs as two scans of it would.
Neither is a difference of hand, so each prototype's sum is whitened against both. Nothing is
learnt from how pages differ from each other, which is why a model serves pages that it never saw.
"""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from ..ingest.arrays import Floats
from ..ingest.contours import Contours
from ..ingest.patches import CELLS, ONE, Patches, patches, turned
from .model import AXES, PROTOTYPES, Model, Vocabulary, flatten

_TRAINING_PATCHES = 60_000
# Prototypes that one hand has to itself absorb all that marks it, and leave its pages unlike each
# other. So the sample is joined by this many pages' worth of patches that are turned, and no one's.
_TURNED_PAGES = 8
_RIDGE = 0.1
# Few pages give a poor estimate of the scatter, which this many pages' worth of ridge steadies.
_PRIOR_PAGES = 2.0
# The mean of fewer pages is taken away only in part. It may be one writer's hand, and its error
# would make all later pages resemble each other.
_PAGES_TO_CENTRE = 128
_PAGES_AT_ONCE = 16


def fit(pages: Sequence[Contours]) -> Model:
    vocabulary = _vocabulary(pages)
    totals: list[Floats] = []
    scatter = np.zeros((PROTOTYPES, AXES, AXES), np.float32)
    for some in batched(pages, _PAGES_AT_ONCE, strict=False):
        sums, each = zip(*(_parts(vocabulary, patches(page)) for page in some), strict=True)
        totals += sums
        strays = np.concatenate(each).transpose(1, 0, 2).copy()
        scatter += strays.mT @ strays
    whitening = _whitening(scatter, _RIDGE + _PRIOR_PAGES / len(pages))
    summed = np.sum([flatten(total, whitening) for total in totals], axis=0)
    centre = summed / max(len(pages), _PAGES_TO_CENTRE)
    return Model(vocabulary, whitening, centre)


def _vocabulary(pages: Sequence[Contours]) -> Vocabulary:
    import faiss

    each = -(-_TRAINING_PATCHES // len(pages))
    values = np.concatenate([patches(page, each).values for page in pages], dtype=np.float32)
    values /= ONE
    mean = values.mean(0)
    variances, axes = np.linalg.eigh((values - mean).T @ (values - mean) / len(values))
    axes = axes[:, -AXES:] * (variances[-AXES:].clip(0) + 1e-6) ** -0.25
    lots = np.random.default_rng(0).uniform(0, len(pages) + _TURNED_PAGES, len(values))
    for chosen in (lots < _TURNED_PAGES, lots < _TURNED_PAGES / 2):
        values[chosen] = turned(values[chosen])
    means = faiss.Kmeans(AXES, PROTOTYPES, niter=6, seed=0, min_points_per_centroid=1)
    means.train(np.resize((values - mean) @ axes, (max(len(values), PROTOTYPES), AXES)))
    return Vocabulary(mean, axes, np.asarray(means.centroids))


def _parts(vocabulary: Vocabulary, found: Patches) -> tuple[Floats, Floats]:
    """A page's sums, and how far those of each quarter and each size stray from their share."""
    left, upper = (found.places <= np.median(found.places, axis=0)).T
    groups, shape = (2 * left + upper) * len(CELLS) + found.sizes, (4, len(CELLS), -1, AXES)
    sums = vocabulary.sums(found.values, groups, 4 * len(CELLS))
    shares = np.bincount(groups, minlength=len(sums)).astype(np.float32) / len(groups)
    total = sums.sum(0)
    strays = (sums - shares[:, None, None] * total).reshape(shape) / len(groups) ** 0.5
    return total, np.concatenate([strays.sum(1), strays.sum(0)])


def _whitening(scatter: Floats, ridge: float) -> Floats:
    variances, axes = np.linalg.eigh(scatter)
    variances /= variances.mean() + 1e-12
    # The floor keeps a prototype that the sample hardly used from drowning the others.
    gains = (variances.clip(0) + ridge * variances.mean(1, keepdims=True).clip(0.1)) ** -0.5
    whitening: Floats = (axes * gains[:, None]) @ axes.transpose(0, 2, 1)
    return whitening
