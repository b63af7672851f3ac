"""Comparing queries with chosen rows of a matrix, which may be a mapped file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ingest.arrays import Floats, Integers
from ..ingest.compiling import kernel
from .selection import Rows

type Distances = NDArray[np.float64]
type Bits = NDArray[np.uint64]

FEW_QUERIES, _BLOCK = 3, 256
_AHEAD, _CACHE_LINE = 64, 64


def products(queries: Integers, vectors: Integers, rows: Rows) -> NDArray[Any]:
    """Dot products of signed bytes. They are exact either way, and BLAS is faster for many."""
    if len(queries) <= FEW_QUERIES:
        return _products(queries, vectors, rows)
    found, floats = np.empty((len(queries), len(rows)), np.float32), queries.astype(np.float32)
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        found[:, block] = floats @ vectors[rows[block]].astype(np.float32).T
    return found


@kernel
def _products(queries: Integers, vectors: Integers, rows: Rows) -> Integers:
    found = np.empty((len(queries), len(rows)), np.int32)
    for place in range(len(rows)):
        if place % _AHEAD == 0:
            # Touching the next rows lets their waits for memory overlap. It is four times faster.
            for later in range(place, min(place + _AHEAD, len(rows))):
                for cell in range(0, min(vectors.shape[1], 5 * _CACHE_LINE), _CACHE_LINE):
                    found[0, later] += vectors[rows[later], cell]
        vector = vectors[rows[place]]
        for number in range(len(queries)):
            query, total = queries[number], np.int32(0)
            for cell in range(len(query)):
                total = np.int32(total + np.int32(query[cell]) * np.int32(vector[cell]))
            found[number, place] = total
    return found


@kernel
def squared_distances(query: Floats, points: Floats, rows: Rows) -> Floats:
    found = np.empty(len(rows), np.float32)
    for place in range(len(rows)):
        point, total = points[rows[place]], np.float32(0)
        for cell in range(len(query)):
            total += (query[cell] - point[cell]) ** 2
        found[place] = total
    return found


@kernel
def chi_squared(query: Floats, roots: Floats, rows: Rows) -> Distances:
    """From one PDF to many, all given as square roots."""
    distances = np.empty(len(rows))
    for place in range(len(rows)):
        other, total = roots[rows[place]], np.float32(0)
        for cell in range(len(query)):
            p, q = other[cell], query[cell]
            gap = (p - q) * (p + q)
            total += gap * gap / (p * p + q * q + np.float32(1e-20))
        distances[place] = total
    return distances


@kernel
def ternary_products(bits: Bits) -> Floats:
    """Of all pairs. A row is a bit for each cell that is not 0, and then one for each negative."""
    count, half = len(bits), bits.shape[1] // 2
    found = np.empty((count, count), np.float32)
    for first in range(count):
        used, negative = bits[first, :half], bits[first, half:]
        for second in range(first + 1):
            also_used, also_negative = bits[second, :half], bits[second, half:]
            shared = opposed = 0
            for word in range(half):
                both = used[word] & also_used[word]
                shared += _ones(both)
                opposed += _ones(both & (negative[word] ^ also_negative[word]))
            found[first, second] = found[second, first] = shared - 2 * opposed
    return found


@kernel
def _ones(word: Any) -> Any:
    """The compiler knows this idiom, and uses the processor's own count of bits."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
