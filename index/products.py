"""Dot products of signed bytes. They are exact, and so the same on any machine."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import process_cpu_count
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from ..ingest.arrays import Integers
from ..ingest.compiling import kernel
from .selection import Rows

# So many whole vectors stay in the processor's cache while all queries pass by.
_BLOCK = 16
_CACHE_LINE, _LANES = 64, 16
_QUERIES_A_THREAD = 64

_intrinsic: Any = extending.intrinsic
_ir: Any = cgutils


def products(queries: Integers, vectors: Integers, rows: Rows) -> Integers:
    """With chosen rows of the vectors, which may be a mapped file."""
    queries, vectors = map(np.ascontiguousarray, (queries, vectors))
    return _products(queries, np.arange(len(queries)), vectors, rows, False)


def products_in_bulk(queries: Integers, vectors: Integers) -> Integers:
    """With all the vectors, on every core."""
    rows = np.arange(len(vectors))
    if len(queries) <= _QUERIES_A_THREAD:
        return products(queries, vectors, rows)
    lots = np.split(queries, range(_QUERIES_A_THREAD, len(queries), _QUERIES_A_THREAD))
    with ThreadPoolExecutor(process_cpu_count()) as threads:
        return np.vstack(list(threads.map(lambda lot: products(lot, vectors, rows), lots)))


def pair_products(vectors: Integers, rows: Rows) -> Integers:
    vectors = np.ascontiguousarray(vectors)
    lower = _products(vectors, rows, vectors, rows, True)
    return np.where(np.tri(len(rows), dtype=np.bool_), lower, lower.T)


@kernel
def _products(
    queries: Integers, asking: Rows, vectors: Integers, rows: Rows, triangle: bool
) -> Integers:
    """For a `triangle`, no query need meet the rows that come after its own number."""
    count, last, width = len(asking), len(rows) - 1, vectors.shape[1]
    found = np.empty((count, len(rows) + 3), np.int32)
    for start in range(0, len(rows), _BLOCK):
        stop, number = min(start + _BLOCK, len(rows)), start * triangle
        # Touching the rows first lets their waits for memory overlap. It is four times faster.
        for place in range(start, stop if count else start):
            for cell in range(0, min(width, 5 * _CACHE_LINE), _CACHE_LINE):
                found[count - 1, place] += vectors[rows[place], cell]
        while number < count:
            two = number + 2 <= count
            for at in range(start, stop, 4):
                four = (
                    rows[at],
                    rows[min(at + 1, last)],
                    rows[min(at + 2, last)],
                    rows[min(at + 3, last)],
                )
                if two:
                    pair = asking[number], asking[number + 1]
                    for n, total in enumerate(_tile(queries, pair, vectors, four)):
                        found[number + n // 4, at + n % 4] = total
                else:
                    for n, total in enumerate(_tile(queries, (asking[number],), vectors, four)):
                        found[number, at + n] = total
            number += 1 + two
    for cell in range(width - width % _LANES, width):
        for number in range(count):
            for place in range(len(rows)):
                found[number, place] += queries[asking[number], cell] * vectors[rows[place], cell]
    return found[:, : len(rows)]


@_intrinsic  # type: ignore[untyped-decorator]
def _tile(_: Any, some: Any, these: Any, others: Any, those: Any) -> Any:
    """The products of these rows of some with those of the others, over their whole lanes.

    It is written in LLVM's portable vectors, which become the processor's widest multiply-and-add.
    That beats Numba's own loop, and BLAS, which has floats only. Eight sums fit in the registers.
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
