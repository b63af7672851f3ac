"""The fitted metric's model, which turns a page's contours into one vector. It uses no labels.

The vector is a VLAD: each patch goes to its nearest prototype, and the directions in which patches
stray from their prototypes are summed.
"""

from dataclasses import dataclass

import numpy as np

from ..ingest.arrays import Floats, Integers
from ..ingest.compiling import kernel
from ..ingest.contours import Contours
from ..ingest.patches import patches

PROTOTYPES = 256
AXES = 64

_NORM = 2000
_PROTOTYPE_DAMPING = 0.3
_CELL_POWER = 0.6
# So many patches stay in the processor's cache from one step to the next.
_BLOCK = 256


@dataclass(frozen=True)
class Vocabulary:
    """The principal axes of patches, and the prototypes in their space."""

    mean: Floats
    axes: Floats
    prototypes: Floats

    def sums(self, values: Floats, groups: Integers, count: int) -> Floats:
        """The summed unit residuals of each group of patches, as (group, prototype, axis)."""
        sums = np.zeros((count, *self.prototypes.shape), np.float32)
        origin, half_squares = self.mean @ self.axes, np.square(self.prototypes).sum(1) / 2
        for start in range(0, len(values), _BLOCK):
            block = slice(start, start + _BLOCK)
            projected = values[block] @ self.axes - origin
            nearness = projected @ self.prototypes.T
            nearness -= half_squares
            _add_residuals(projected, nearness.argmax(1), self.prototypes, groups[block], sums)
        return sums


@dataclass(frozen=True)
class Model:
    vocabulary: Vocabulary
    whitening: Floats
    """A matrix for each prototype."""
    centre: Floats

    def encode(self, contours: Contours) -> Integers:
        values = patches(contours).values
        (sums,) = self.vocabulary.sums(values, np.zeros(len(values), np.int64), 1)
        return quantise(flatten(sums, self.whitening) - self.centre)


def flatten(sums: Floats, whitening: Floats) -> Floats:
    """Whiten, then damp the prototypes and cells that one repeated shape has swollen."""
    cells = np.matmul(sums[:, None], whitening)[:, 0]
    cells /= (np.linalg.norm(cells, axis=1, keepdims=True) + 1e-9) ** _PROTOTYPE_DAMPING
    return unit(np.copysign(np.abs(cells) ** _CELL_POWER, cells).ravel())


def quantise(vector: Floats) -> Integers:
    """Small whole numbers, whose dot products float32 holds exactly, in any order of adding."""
    whole: Integers = np.rint(unit(vector) * _NORM).clip(-127, 127).astype(np.int8)
    return whole


def unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


@kernel
def _add_residuals(
    projected: Floats, nearest: Integers, prototypes: Floats, groups: Integers, sums: Floats
) -> None:
    for patch in range(len(projected)):
        point, prototype = projected[patch], prototypes[nearest[patch]]
        square = np.float32(1e-9)
        for axis in range(len(point)):
            square += (point[axis] - prototype[axis]) ** 2
        share, target = np.float32(1) / np.sqrt(square), sums[groups[patch], nearest[patch]]
        for axis in range(len(point)):
            target[axis] += (point[axis] - prototype[axis]) * share
