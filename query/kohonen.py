"""Kohonen's self-organising map, by the batch rule."""

import numpy as np
from scipy.sparse import csr_array

from ..ingest.arrays import Floats

_EPOCHS = 30
# In grid steps. At the end a node's neighbours no longer pull on it.
_LAST_RADIUS = 0.3


def fit_map(samples: Floats, shape: tuple[int, ...]) -> Floats:
    """A prototype for each node of a grid, in row order. Neighbours on the grid come out alike.

    In each epoch a node moves to the mean of the samples that it and its neighbours have won,
    weighted by a Gaussian on the grid that narrows from epoch to epoch.
    """
    grid = np.indices(shape).reshape(len(shape), -1).T
    apart = np.square(grid[:, None] - grid).sum(2)
    nodes = samples[np.random.default_rng(0).choice(len(samples), len(grid), replace=False)]
    each = np.arange(len(samples))
    for radius in np.geomspace(max(max(shape) / 4, 1), _LAST_RADIUS, _EPOCHS):
        winners = (samples @ nodes.T - np.square(nodes).sum(1) / 2).argmax(1)
        won = csr_array((np.ones(len(each), np.float32), (winners, each)), (len(grid), len(each)))
        pull = np.exp(-apart / (2 * radius**2))
        weights = pull @ won.sum(1)
        moved = weights > 0
        nodes[moved] = (pull @ (won @ samples))[moved] / weights[moved, None]
    return nodes
