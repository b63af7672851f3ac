"""Comparing queries with chosen rows of a matrix, which may be a mapped file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ingest.arrays import Floats, Integers
from ..ingest.compiling import kernel
from .selection import Rows

type Distances = NDArray[np.float64]
type Bits = NDArray[np.uint64]


@kernel
def less_blends(queries: Integers, shares: Floats, vectors: Integers, rows: Rows) -> Floats:
    """Each query less its shares of those rows."""
    rests = queries.astype(np.float32)
    for number in range(len(rests)):
        rest = rests[number]
        for place in range(len(rows)):
            share, vector = shares[number, place], vectors[rows[place]]
            for cell in range(len(rest)):
                rest[cell] -= share * np.float32(vector[cell])
    return rests


@kernel
def squares_of(rows: NDArray[Any]) -> Floats:
    """Each one's sum. NumPy would first copy bytes into floats."""
    found = np.empty(len(rows), np.float32)
    for place in range(len(rows)):
        row, total = rows[place], np.float32(0)
        for cell in range(len(row)):
            total += np.float32(row[cell]) ** 2
        found[place] = total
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
