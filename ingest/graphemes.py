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


class Codebook:
    """Prototype graphemes, from any clustering of bitmaps: (entries, 30, 30), 0 to 1 for ink.

    They are rounded to whole levels, so distances are exact and the same on every machine.
    """

    def __init__(self, shapes: NDArray[np.floating[Any]]) -> None:
        if shapes.shape[1:] != (SIDE, SIDE) or not len(shapes):
            raise ValueError(f"A codebook has the shape (n, {SIDE}, {SIDE}), not {shapes.shape}.")
        self.levels: Integers = np.rint(shapes.clip(0, 1) * LEVELS).astype(np.uint8)
        self.squares: Integers = np.square(self.levels, dtype=np.int32).sum((1, 2), np.int32)
        # For each pixel and entry, the sum of the levels from there to the bottom right corner.
        areas = self.levels[:, ::-1, ::-1].cumsum(1).cumsum(2)[:, ::-1, ::-1]
        self.areas: Integers = np.ascontiguousarray(areas.reshape(len(shapes), -1).T, np.uint16)


def segment(mask: Mask, contours: Contours) -> Integers:
    """A picture of the segments: 0 on paper, and on ink the number of its piece, from 1."""
    _, columns = ink_runs(contours)
    return _paint(columns.heads, columns.tails, _pieces(contours, columns), *mask.shape)


def graphemes(contours: Contours) -> Mask:
    """The segments other than specks, each scaled to fit a 30 x 30 bitmap and centred in it."""
    _, columns = ink_runs(contours)
    return graphemes_of_runs(contours, columns)


def graphemes_of_runs(contours: Contours, columns: InkRuns) -> Mask:
    """`graphemes`, for a caller who has the vertical runs already."""
    return _bitmaps(columns.heads, columns.tails, _pieces(contours, columns))


def emission(bitmaps: Mask, codebook: Codebook) -> Floats:
    """PDF of the codebook entries nearest to the graphemes by Euclidean distance (f4)."""
    if bitmaps.shape[1:] != (SIDE, SIDE):
        raise ValueError(f"Bitmaps have the shape (n, {SIDE}, {SIDE}), not {bitmaps.shape}.")
    rows = (bitmaps != 0).view(np.uint8).reshape(len(bitmaps), SIDE * SIDE)
    return normalised(_count_nearest(rows, codebook.areas, codebook.squares))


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
def _bitmaps(heads: Integers, tails: Integers, pieces: Integers) -> Mask:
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
    bitmaps = np.zeros((np.count_nonzero(sizes >= SMALLEST), SIDE, SIDE), np.uint8)
    for run, piece in enumerate(pieces):
        size = sizes[piece]
        if size < SMALLEST:
            continue
        x = 2 * heads[run, 0] - left[piece] - right[piece]
        middle = top[piece] + bottom[piece]
        first_row = _cell(2 * heads[run, 1] - middle, size)
        last_row = _cell(2 * tails[run, 1] + 2 - middle, size)
        for column in range(_cell(x, size), _cell(x + 2, size)):
            for row in range(first_row, last_row):
                bitmaps[slots[piece], row, column] = 1
    return bitmaps


@kernel
def _cell(half_pixels: int, size: int) -> np.uint32:
    """The first cell whose centre is not before an edge, given from the middle of the piece."""
    return np.uint32(SIDE * (half_pixels + size) + size - 1) // np.uint32(2 * size)


@kernel
def _count_nearest(bitmaps: Mask, areas: Integers, squares: Integers) -> Integers:
    """A bitmap's product with every entry is a signed sum of `areas` at the corners of its ink.

    There are far fewer corners than ink pixels. Sums may wrap on the way, but end in range.
    """
    counts = np.zeros(len(squares), np.int64)
    steps = np.zeros(SIDE + SIDE * SIDE, np.int8)
    corners = np.empty(SIDE * SIDE, np.int8)
    places = np.empty(SIDE * SIDE, np.uint16)
    products = np.empty(len(squares), np.uint16)
    distances = np.empty(len(squares), np.int32)
    for bitmap in bitmaps:
        # Differences along the rows, below one blank row, and then down the columns.
        for place in range(SIDE * SIDE - 1):
            steps[SIDE + place + 1] = bitmap[place + 1] - bitmap[place]
        for place in range(0, SIDE * SIDE, SIDE):
            steps[SIDE + place] = bitmap[place]
        for place in range(SIDE * SIDE):
            corners[place] = steps[SIDE + place] - steps[place]
        found = np.uint64(0)
        for place in range(SIDE * SIDE):
            places[found] = place
            found += np.uint64(corners[place] != 0)
        products[:] = 0
        for corner in places[:found]:
            sign = corners[corner]
            for entry in range(len(products)):
                products[entry] += sign * areas[corner, entry]
        least = np.int32(np.iinfo(np.int32).max)
        for entry in range(len(products)):
            distances[entry] = squares[entry] - 2 * LEVELS * products[entry]
            least = min(least, distances[entry])
        nearest = 0
        while distances[nearest] != least:
            nearest += 1
        counts[nearest] += 1
    return counts
