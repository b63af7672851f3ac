"""The allographic feature of Bulacu, Schomaker and Brink (2007): ink cut into graphemes.

Ink is handled as its vertical runs. A cut passes down the left side of one run, so it takes no
ink away, and graphemes are the groups of runs that still touch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Integers, Mask
from .compiling import kernel
from .contours import Contours
from .lanes import aligned, convert, largest, load, lowest_bit, repeat
from .runs import components
from .texture import InkRuns, ink_runs, normalised

SIDE = 30
# The brightest level of a codebook entry. SIDE * SIDE * LEVELS must fit in 16 bits.
LEVELS = 51
# Pixels that the lower contour climbs on both sides of a minimum; less is a ragged edge.
RISE = 2
# The thickest ink that is cut, in stroke widths.
THICKEST_CUT = 1.5
# A piece that is neither this wide nor this high, in pixels, has no shape to speak of.
SMALLEST = 5

_BITS, _ENTRIES_AT_ONCE = 32, 64

type Stencils = NDArray[np.uint32]
"""Bitmaps as (grapheme, column), with a bit for each row."""


class Codebook:
    """Prototype graphemes, from any clustering of bitmaps: (entries, 30, 30), 0 to 1 for ink.

    They are rounded to whole levels, so distances are exact and the same on every machine.
    """

    def __init__(self, shapes: NDArray[np.floating[Any]]) -> None:
        if shapes.shape[1:] != (SIDE, SIDE) or not len(shapes):
            raise ValueError(f"A codebook has the shape (n, {SIDE}, {SIDE}), not {shapes.shape}.")
        self.levels: Integers = np.rint(shapes.clip(0, 1) * LEVELS).astype(np.uint8)
        entries = np.pad(self.levels, [(0, -len(shapes) % _ENTRIES_AT_ONCE), (0, 2), (0, 0)])
        self.squares: Integers = np.square(entries, dtype=np.int32).sum((1, 2), np.int32)
        self.squares[len(shapes) :] = 2**23
        # For each column, row and entry, the sum of the levels from there to the bottom right.
        areas = entries[:, ::-1, ::-1].cumsum(1).cumsum(2)[:, ::-1, ::-1]
        self.areas: Integers = aligned(areas.T.astype(np.uint16))


def segment(mask: Mask, contours: Contours) -> Integers:
    """A picture of the segments: 0 on paper, and on ink the number of its piece, from 1."""
    _, columns = ink_runs(contours)
    return _paint(columns.heads, columns.tails, _pieces(contours, columns), *mask.shape)


def graphemes(contours: Contours) -> Mask:
    """The segments other than specks, each scaled to fit a 30 x 30 bitmap and centred in it."""
    _, columns = ink_runs(contours)
    rows = np.arange(SIDE, dtype=np.uint32)[:, None]
    return (stencils(contours, columns)[:, None] >> rows & 1).astype(np.uint8)


def stencils(contours: Contours, columns: InkRuns) -> Stencils:
    """`graphemes`, for a caller who has the vertical runs and needs no pictures."""
    return _stencils(columns.heads, columns.tails, _pieces(contours, columns))


def emission(bitmaps: Mask, codebook: Codebook) -> Floats:
    """PDF of the codebook entries nearest to the graphemes by Euclidean distance (f4)."""
    if bitmaps.shape[1:] != (SIDE, SIDE):
        raise ValueError(f"Bitmaps have the shape (n, {SIDE}, {SIDE}), not {bitmaps.shape}.")
    bits = np.packbits(bitmaps.swapaxes(1, 2), axis=2, bitorder="little")
    return emission_of_stencils(bits.copy().view("<u4")[..., 0], codebook)


def emission_of_stencils(found: Stencils, codebook: Codebook) -> Floats:
    counts = _count_nearest(found, codebook.areas, codebook.squares)
    return normalised(counts[: len(codebook.levels)])


def _pieces(contours: Contours, columns: InkRuns) -> Integers:
    """The piece that each vertical run belongs to, numbered from 0 in scanning order."""
    heights = columns.tails[:, 1] - columns.heads[:, 1] + 1
    # Most vertical runs cross a stroke, so their median is its width.
    stroke_width = np.searchsorted(np.bincount(heights).cumsum(), len(heights) / 2)
    cuts = _minima(contours.points, contours.starts)[columns.tails[:, 2]]
    cuts &= heights <= THICKEST_CUT * stroke_width
    runs = np.column_stack([columns.heads[:, 0], columns.heads[:, 1], columns.tails[:, 1] + 1])
    return components(runs, cuts)


@kernel
def _minima(points: Integers, starts: Integers) -> NDArray[np.bool_]:
    """Marks the middle of the floor of each dip that is at least `RISE` deep on both sides."""
    minima = np.zeros(len(points), np.bool_)
    for contour in range(len(starts) - 1):
        depths = points[starts[contour] : starts[contour + 1], 1]
        found = minima[starts[contour] : starts[contour + 1]]
        summit = int(np.argmin(depths))
        turn, falling = depths[summit], False
        first = last = 0
        # Negative indices make one lap from the summit.
        for point in range(summit - len(depths), summit + 1):
            depth = depths[point]
            if not falling:
                turn = min(turn, depth)
                if depth >= turn + RISE:
                    turn, falling, first, last = depth, True, point, point
            elif depth > turn:
                turn, first, last = depth, point, point
            elif depth == turn:
                last = point
            elif depth <= turn - RISE:
                found[(first + last) // 2] = True
                turn, falling = depth, False
    return minima


@kernel
def _paint(heads: Integers, tails: Integers, pieces: Integers, height: int, width: int) -> Integers:
    labels = np.zeros((height, width), np.int32)
    for run in range(len(pieces)):
        labels[heads[run, 1] : tails[run, 1] + 1, heads[run, 0]] = pieces[run] + 1
    return labels


@kernel
def _stencils(heads: Integers, tails: Integers, pieces: Integers) -> Stencils:
    """Each cell of a bitmap takes the pixel under its centre."""
    count = pieces.max() + 1 if len(pieces) else 0
    left = np.full(count, np.iinfo(np.int32).max, np.int32)
    top, right, bottom = left.copy(), np.zeros_like(left), np.zeros_like(left)
    for run, piece in enumerate(pieces):
        left[piece], right[piece] = min(left[piece], heads[run, 0]), heads[run, 0] + 1
        top[piece] = min(top[piece], heads[run, 1])
        bottom[piece] = max(bottom[piece], tails[run, 1] + 1)
    sizes = np.maximum(right - left, bottom - top)
    slots = (np.cumsum(sizes >= SMALLEST) - 1).astype(np.uint32)
    found = np.zeros((np.count_nonzero(sizes >= SMALLEST), SIDE), np.uint32)
    # Multiplying by these divides, exactly, in a fraction of the time.
    inverses = 2**40 // (2 * sizes.astype(np.int64)) + 1
    for run, piece in enumerate(pieces):
        size, inverse = sizes[piece], inverses[piece]
        if size < SMALLEST:
            continue
        x = 2 * heads[run, 0] - left[piece] - right[piece]
        middle = top[piece] + bottom[piece]
        first_row = _cell(2 * heads[run, 1] - middle, size, inverse)
        rows = (1 << _cell(2 * tails[run, 1] + 2 - middle, size, inverse)) - (1 << first_row)
        for column in range(_cell(x, size, inverse), _cell(x + 2, size, inverse)):
            found[slots[piece], np.uint32(column)] |= rows
    return found


@kernel
def _cell(half_pixels: int, size: int, inverse: int) -> int:
    """The first cell whose centre is not before an edge, given from the middle of the piece."""
    return (SIDE * (half_pixels + size) + size - 1) * inverse >> 40


@kernel
def _count_nearest(found: Stencils, areas: Integers, squares: Integers) -> Integers:
    """A bitmap's product with every entry is a signed sum of `areas` at the corners of its ink.

    There are far fewer corners than ink pixels. Sums may wrap on the way, but end in range.
    """
    counts = np.zeros(len(squares), np.int64)
    corners, ends = np.empty((2, 2 * _BITS * SIDE), np.int32), np.zeros(2, np.int64)
    numbers = load(np.arange(_ENTRIES_AT_ONCE).astype(np.int32), 0, _ENTRIES_AT_ONCE)
    for grapheme in range(len(found)):
        ends[:] = tops_before = bottoms_before = 0
        for column in range(SIDE):
            ink: Any = np.int64(found[grapheme, column])
            tops, bottoms = ink & ~(ink << 1), ~ink & ink << 1
            added = tops & ~tops_before | (bottoms_before & ~bottoms) << _BITS
            taken = tops_before & ~tops | (bottoms & ~bottoms_before) << _BITS
            for sign in range(2):
                bits, end = taken if sign else added, ends[sign]
                while bits:
                    corners[sign, end] = (column * _BITS + lowest_bit(bits) % _BITS) * len(squares)
                    bits, end = bits & bits - 1, end + 1
                ends[sign] = end
            tops_before, bottoms_before = tops, bottoms
        best, nearest = -(2**31), 0
        for first in range(0, len(squares), _ENTRIES_AT_ONCE):
            products = repeat(np.uint16(0), _ENTRIES_AT_ONCE)
            for corner in range(ends[0]):
                products += load(areas, corners[0, corner] + first, _ENTRIES_AT_ONCE)
            for corner in range(ends[1]):
                products -= load(areas, corners[1, corner] + first, _ENTRIES_AT_ONCE)
            own = load(squares, first, _ENTRIES_AT_ONCE)
            # An entry's number rides in the lowest bits, so that the first of equals wins.
            nearness = convert(products, np.int32) * (2 * LEVELS) - own
            here = -largest(nearness * _ENTRIES_AT_ONCE - numbers)
            if -(here // _ENTRIES_AT_ONCE) > best:
                best, nearest = -(here // _ENTRIES_AT_ONCE), first + here % _ENTRIES_AT_ONCE
        counts[nearest] += 1
    return counts
