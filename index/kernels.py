"""Comparing queries with chosen rows of a matrix, which may be a mapped file."""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

from ..ingest.arrays import Floats, Integers
from ..ingest.compiling import kernel
from .selection import Rows

type Distances = NDArray[np.float64]
type Bits = NDArray[np.uint64]

# So many whole vectors stay in the processor's cache while all queries pass by.
_BLOCK = 32
_CACHE_LINE, _LANES = 64, 32

_intrinsic: Any = extending.intrinsic
_ir: Any = cgutils


def products(queries: Integers, vectors: Integers, rows: Rows) -> Integers:
    """Dot products of signed bytes, which are exact."""
    return _products(np.ascontiguousarray(queries), np.ascontiguousarray(vectors), rows, False)


def pair_products(vectors: Integers) -> Integers:
    vectors = np.ascontiguousarray(vectors)
    lower = np.tril(_products(vectors, vectors, np.arange(len(vectors)), True))
    return np.where(np.tri(len(vectors), dtype=np.bool_), lower, lower.T)


@kernel
def _products(queries: Integers, vectors: Integers, rows: Rows, triangle: bool) -> Integers:
    """For a `triangle`, no query need meet the rows that come after its own number."""
    count, last, width = len(queries), len(rows) - 1, vectors.shape[1]
    found = np.empty((count, len(rows) + 3), np.int32)
    for start in range(0, len(rows), _BLOCK):
        stop, number = min(start + _BLOCK, len(rows)), start * triangle
        # Touching the rows first lets their waits for memory overlap. It is four times faster.
        for place in range(start, stop):
            for cell in range(0, min(width, 5 * _CACHE_LINE), _CACHE_LINE):
                found[count - 1, place] += vectors[rows[place], cell]
        while number < count:
            many = number + 4 <= count
            for at in range(start, stop, 4):
                four = (
                    rows[at],
                    rows[min(at + 1, last)],
                    rows[min(at + 2, last)],
                    rows[min(at + 3, last)],
                )
                if many:
                    asking = number, number + 1, number + 2, number + 3
                    for n, total in enumerate(_tile(queries, asking, vectors, four)):
                        found[number + n // 4, at + n % 4] = total
                else:
                    for n, total in enumerate(_tile(queries, (number,), vectors, four)):
                        found[number, at + n] = total
            number += 4 if many else 1
    for cell in range(width - width % _LANES, width):
        for number in range(count):
            for place in range(len(rows)):
                found[number, place] += queries[number, cell] * vectors[rows[place], cell]
    return found[:, : len(rows)]


@_intrinsic  # type: ignore[untyped-decorator]
def _tile(_: Any, some: Any, these: Any, others: Any, those: Any) -> Any:
    """The products of these rows of some with those of the others, over their whole lanes.

    It is written in LLVM's portable vectors, which become the processor's widest multiply-and-add.
    That is several times faster than Numba's own loop, and than BLAS, which has floats only.
    """
    word = ir.IntType(32)
    lanes, sums = ir.VectorType(ir.IntType(8), _LANES), ir.VectorType(word, _LANES // 2)
    halves = [sums(list(range(first, _LANES, 2))) for first in (0, 1)]

    def write(context: Any, code: Any, called: Any, values: Any) -> Any:
        sides = []
        for kind, matrix, rows in zip(called.args[::2], values[::2], values[1::2], strict=True):
            array = context.make_array(kind)(context, code, matrix)
            width = code.extract_value(array.shape, 1)
            starts = (code.mul(row, width) for row in _ir.unpack_tuple(code, rows))
            sides.append(
                [code.bitcast(code.gep(array.data, [s]), lanes.as_pointer()) for s in starts]
            )
        totals = [_ir.alloca_once_value(code, sums(None)) for _ in product(*sides)]
        with _ir.for_range(code, code.udiv(width, width.type(_LANES))) as loop:
            wide = ir.VectorType(word, _LANES)
            loaded = (
                [code.sext(code.load(code.gep(row, [loop.index]), align=1), wide) for row in side]
                for side in sides
            )
            for total, pair in zip(totals, product(*loaded), strict=True):
                each = code.mul(*pair)
                paired = code.add(*(code.shuffle_vector(each, each, half) for half in halves))
                code.store(code.add(code.load(total), paired), total)
        add_up = _ir.get_or_insert_function(
            code.module, ir.FunctionType(word, [sums]), f"llvm.vector.reduce.add.v{sums.count}i32"
        )
        found = [code.call(add_up, [code.load(total)]) for total in totals]
        return context.make_tuple(code, called.return_type, found)

    if some.dtype == others.dtype == types.int8 and some.layout == others.layout == "C":
        return types.UniTuple(types.int32, len(these) * len(those))(
            some, these, others, those
        ), write
    return None


@kernel
def less_blends(queries: Integers, shares: Floats, vectors: Integers) -> Floats:
    """Each query less its shares of the vectors."""
    rests = queries.astype(np.float32)
    for number in range(len(rests)):
        rest = rests[number]
        for row in range(len(vectors)):
            share, vector = shares[number, row], vectors[row]
            for cell in range(len(rest)):
                rest[cell] -= share * np.float32(vector[cell])
    return rests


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
