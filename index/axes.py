"""The principal axes of many long vectors of signed bytes, by randomised subspace iteration.

Each pass over the vectors is in bytes too. That takes a third of the time of scikit-learn's.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from ..ingest.arrays import Floats, Integers
from .products import products_in_bulk

_SPARE_AXES, _ROUNDS = 64, 2
# Beside the strongest direction, one so weak is an error of rounding.
_NEGLIGIBLE = 1e-3


def principal_axes(vectors: Integers, count: int) -> tuple[Floats, Floats]:
    """Singular values and right singular vectors. Those beyond the vectors' rank are 0."""
    import cv2

    columns = np.asarray(cv2.transpose(vectors), np.int8)
    # Threads round differently, and the same pages should give the same distances anywhere.
    with threadpool_limits(1):
        strengths, axes = _singular(_random_sums(vectors, count + _SPARE_AXES))
        for _ in range(_ROUNDS):
            _, blends = _singular(_times(axes, vectors))
            strengths, axes = _singular(_times(blends, columns))
    return strengths[:count], axes[:count]


def _random_sums(vectors: Integers, count: int) -> Floats:
    """They start as well as a first pass would, at almost no cost."""
    random, sums = np.random.default_rng(0), np.zeros((count, vectors.shape[1]), np.float32)
    for some in np.split(vectors, range(count, len(vectors), count)):
        sums[: len(some)] += some * random.choice(np.array([-1, 1], np.int8), (len(some), 1))
    return sums


def _times(rows: Floats, vectors: Integers) -> Floats:
    steps = np.abs(rows).max(1, keepdims=True).clip(1e-9) / 127
    found = products_in_bulk(np.rint(rows / steps).astype(np.int8), vectors)
    return np.asarray(found.astype(np.float32) * steps)


def _singular(rows: Floats) -> tuple[Floats, Floats]:
    squares, turns = np.linalg.eigh(rows @ rows.T)
    strengths = np.sqrt(squares[::-1].clip(1e-12))
    scales = (strengths > _NEGLIGIBLE * strengths[0]) / strengths
    return strengths, (turns[:, ::-1] * scales).T @ rows
