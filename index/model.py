"""The fitted metric's model, which turns a page's contours into one vector. It uses no labels.

The vector is a VLAD: each patch goes to its nearest prototype, and the directions in which patches
stray from their prototypes are summed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ingest.arrays import Floats, Integers
from ..ingest.compiling import kernel
from ..ingest.contours import Contours
from ..ingest.lanes import (
    NATIVE,
    aligned,
    convert,
    greater,
    largest,
    load,
    pair_products,
    repeat,
    store,
    total,
)
from ..ingest.patches import ONE, patches

PROTOTYPES = 256
AXES = 64

_NORM = 2000
_PROTOTYPE_DAMPING = 0.4
_CELL_POWER = 0.6
# So many patches stay in the processor's cache from one step to the next.
_BLOCK = 64
# What stands for 1 in 16 bits. A fit stretches no axis by more than 32.
_AXIS_ONE, _POINT_ONE = 1000, 512
_COLUMNS, _PAIRS = 2 * NATIVE, 4 * NATIVE


type _Tables = tuple[Integers, float, Floats, Integers, Integers, Floats]


@dataclass(frozen=True)
class Vocabulary:
    """The principal axes of patches, and the prototypes in their space."""

    mean: Floats
    axes: Floats
    prototypes: Floats

    def strays(self, values: Integers) -> tuple[Integers, Floats]:
        """Each patch's nearest prototype, and the unit residual from it."""
        return _strays(values, *self._tables)

    def sums(self, values: Integers, groups: Integers, count: int) -> Floats:
        """The summed unit residuals of each group of patches, as (group, prototype, axis)."""
        return _sums(values, groups, count, self._tables)

    @cached_property
    def _tables(self) -> _Tables:
        """Products of 16-bit numbers take half the time of floats."""
        axes, points = np.rint(self.axes * _AXIS_ONE), np.rint(self.prototypes * _POINT_ONE)
        origin = (self.mean @ axes / _AXIS_ONE).astype(np.float32)
        halves = np.square(points, dtype=np.float64).sum(1) // (2 * PROTOTYPES) * PROTOTYPES
        # A prototype's number rides in the lowest bits of its nearness.
        handicaps = (np.arange(PROTOTYPES) - halves).astype(np.int32)
        unit = 1 / (ONE * _AXIS_ONE)
        return _strips(axes), unit, origin, _strips(points.T), handicaps, aligned(self.prototypes)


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


def _strips(matrix: Floats) -> Integers:
    """As (strip of columns, pair of rows, column, row of the pair)."""
    parts = matrix.reshape(len(matrix) // 2, 2, -1, _COLUMNS)
    return aligned(parts.transpose(2, 0, 3, 1).astype(np.int16))


@kernel
def _sums(values: Integers, groups: Integers, count: int, tables: _Tables) -> Floats:
    sums = np.zeros((count, PROTOTYPES, AXES), np.float32)
    for start in range(0, len(values), _BLOCK):
        nearest, residuals = _strays(values[start : start + _BLOCK], *tables)
        for patch in range(len(nearest)):
            place = (groups[start + patch] * PROTOTYPES + nearest[patch]) * AXES
            store(sums, place, load(sums, place, AXES) + load(residuals, patch * AXES, AXES))
    return sums


@kernel
def _strays(
    values: Integers,
    axes: Integers,
    unit: float,
    origin: Floats,
    points: Integers,
    handicaps: Integers,
    prototypes: Floats,
) -> tuple[Integers, Floats]:
    count = len(values)
    residuals, rounded = np.empty((count, AXES), np.float32), np.empty((count, AXES), np.int16)
    projected = _products(values.view(np.int32), axes)
    for place in range(0, count * AXES, AXES):
        point = convert(load(projected, place, AXES), np.float32) * unit - load(origin, 0, AXES)
        store(residuals, place, point)
        store(rounded, place, convert(point * _POINT_ONE, np.int16))
    products, nearest = _products(rounded.view(np.int32), points), np.empty(count, np.int32)
    for patch in range(count):
        best = repeat(np.int32(-(2**31)), NATIVE)
        for first in range(0, PROTOTYPES, NATIVE):
            product = load(products, patch * PROTOTYPES + first, NATIVE) & -PROTOTYPES
            best = greater(best, product + load(handicaps, first, NATIVE))
        nearest[patch] = largest(best) & PROTOTYPES - 1
    for patch in range(count):
        gap = load(residuals, patch * AXES, AXES) - load(prototypes, nearest[patch] * AXES, AXES)
        length = np.sqrt(total(gap * gap) + np.float32(1e-9))
        store(residuals, patch * AXES, gap * (np.float32(1) / length))
    return nearest, residuals


@kernel
def _products(pairs: Integers, table: Integers) -> Integers:
    """A product of int16 matrices. Four rows go at once, so the table is fetched less often."""
    count, columns = len(pairs), len(table) * _COLUMNS
    found = np.empty((count + 3, columns), np.int32)
    for strip in range(len(table)):
        for row in range(0, count, 4):
            rows = row, min(row + 1, count - 1), min(row + 2, count - 1), min(row + 3, count - 1)
            a = b = c = d = repeat(np.int32(0), _COLUMNS)
            for pair in range(pairs.shape[1]):
                part = load(table, (strip * pairs.shape[1] + pair) * _PAIRS, _PAIRS)
                a += pair_products(part, pairs[rows[0], pair])
                b += pair_products(part, pairs[rows[1], pair])
                c += pair_products(part, pairs[rows[2], pair])
                d += pair_products(part, pairs[rows[3], pair])
            place = row * columns + strip * _COLUMNS
            store(found, place, a)
            store(found, place + columns, b)
            store(found, place + 2 * columns, c)
            store(found, place + 3 * columns, d)
    return found
