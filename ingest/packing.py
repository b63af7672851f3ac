"""Contours as bytes: where each starts, and how it turns at every step.

The bytes are one zlib stream, which holds little-endian 32-bit numbers (the count of contours,
then their lengths, first columns and first rows) and then the turns, two to a byte.
"""

import zlib

import numpy as np

from .arrays import Integers
from .compiling import kernel
from .contours import STEPS, Contours
from .texture import ink_runs

MAX_SIDE = 32_000
MAX_AREA = 64_000_000
"""In pixels of ink at the standard script size."""

_DAMAGED = "the stored ink is damaged"

_CODES = np.zeros((3, 3), np.uint8)
_CODES[STEPS[:, 1], STEPS[:, 0]] = np.arange(8)


def pack(contours: Contours) -> bytes:
    lengths, firsts = np.diff(contours.starts), contours.points[contours.starts[:-1]]
    numbers = np.concatenate([[len(lengths)], lengths, *firsts.T]).astype("<u4")
    # Turns repeat too little for matching to pay, and differ too much from numbers to share codes.
    stream = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    head = stream.compress(numbers.tobytes()) + stream.flush(zlib.Z_BLOCK)
    turns = _turns(contours.points, contours.starts, _CODES)
    return head + stream.compress(turns.tobytes()) + stream.flush()


def unpack(packed: bytes) -> Contours:
    """Raises `ValueError` unless the bytes hold the outlines of some picture."""
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(packed, MAX_AREA)
    except zlib.error as error:
        raise ValueError(_DAMAGED) from error
    count = int.from_bytes(data[:4], "little")
    end = 4 + 12 * count
    if not stream.eof or stream.unused_data or len(data) < end:
        raise ValueError(_DAMAGED)
    numbers = np.frombuffer(data[4:end], "<u4").reshape(3, count).astype(np.int64)
    starts = np.append(0, numbers[0].cumsum())
    if not numbers[0].all() or (starts[-1] + 1) // 2 != len(data) - end:
        raise ValueError(_DAMAGED)
    points, closed = _walk(np.frombuffer(data[end:], np.uint8), starts, numbers[1:], STEPS)
    contours = Contours(points, starts)
    if not (closed and _fits_canvas(points) and _bounds_ink(contours)):
        raise ValueError(_DAMAGED)
    return contours


def _fits_canvas(points: Integers) -> bool:
    right, bottom = (int(points[:, axis].max(initial=0)) for axis in (0, 1))
    within = max(right, bottom) < MAX_SIDE and right * bottom < MAX_AREA
    return within and bool(points.min(initial=0) >= 0)


def _bounds_ink(contours: Contours) -> bool:
    """Whether ink starts and stops by turns on every row and column, as the kernels assume."""
    return all(
        len(runs.heads) == len(runs.tails) and _alternate(runs.heads, runs.tails)
        for runs in ink_runs(contours)
    )


@kernel
def _alternate(heads: Integers, tails: Integers) -> bool:
    for run in range(len(heads)):
        if heads[run, 0] != tails[run, 0] or heads[run, 1] > tails[run, 1]:
            return False
        if run and heads[run, 0] == tails[run - 1, 0] and heads[run, 1] <= tails[run - 1, 1] + 1:
            return False
    return True


@kernel
def _turns(points: Integers, starts: Integers, codes: Integers) -> Integers:
    turns = np.zeros((len(points) + 1) // 2, np.uint8)
    heading = 0
    for contour in range(len(starts) - 1):
        first, last = starts[contour], starts[contour + 1] - 1
        for point in range(first, last + 1):
            to = point + 1 if point < last else first
            code = codes[points[to, 1] - points[point, 1], points[to, 0] - points[point, 0]]
            turns[point >> 1] |= ((code - heading) & 7) << 4 * (point & 1)
            heading = code
    return turns


@kernel
def _walk(
    turns: Integers, starts: Integers, firsts: Integers, steps: Integers
) -> tuple[Integers, bool]:
    """The points, and whether every contour came back to its start."""
    points = np.empty((starts[-1], 2), np.int32)
    heading, closed = 0, True
    for contour in range(len(starts) - 1):
        x, y = firsts[0, contour], firsts[1, contour]
        for point in range(starts[contour], starts[contour + 1]):
            points[point, 0], points[point, 1] = x, y
            heading = (heading + (turns[point >> 1] >> 4 * (point & 1))) & 7
            x, y = x + steps[heading, 0], y + steps[heading, 1]
        alone = starts[contour + 1] - starts[contour] == 1
        closed &= alone or (x == firsts[0, contour] and y == firsts[1, contour])
    return points, closed
