"""Canvases: working copies of a scan, whose rows are whole blocks so that kernels need no tails."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from .arrays import Grey, Integers
from .compiling import kernel
from .lanes import convert, greater, lesser, load, pick_pairs, store

BLOCK = 64

LONGEST_STEP = 1.75
"""In a picture's pixels, between two of the canvas's. Up to this, interpolation misses none."""

_LANES, _WINDOW = 16, 32
# Places are counted in 128ths of a pixel, so that all sums fit 16 bits.
_BITS, _ONE, _HALF = 7, 128, 64


def widened(picture: Grey) -> Grey:
    """A canvas that begins with the picture, and repeats its last column."""
    spare = -picture.shape[1] % BLOCK
    return cast(Grey, cv2.copyMakeBorder(picture, 0, 0, 0, spare, cv2.BORDER_REPLICATE))


def drawn(picture: Grey, to_picture: NDArray[np.float64], shape: tuple[int, int]) -> Grey:
    """A canvas of at least this shape, by an affine map that turns little. The rim is repeated.

    OpenCV's warp takes several times as long, since it cannot count on the small angle.
    """
    assert 0 < to_picture[0, 0] <= LONGEST_STEP
    canvas = np.empty((shape[0], shape[1] + -shape[1] % BLOCK), np.uint8)
    _draw(picture, np.ascontiguousarray(to_picture), canvas)
    return canvas


@kernel
def smoothed(canvas: Grey) -> Grey:
    """By the weights 1, 2, 1 in both directions."""
    height, width = canvas.shape
    assert width % BLOCK == 0
    smooth, sums = np.empty_like(canvas), np.empty(width + 2, np.int16)
    for y in range(height):
        above, below = max(y - 1, 0) * width, min(y + 1, height - 1) * width
        for x in range(0, width, BLOCK):
            found = convert(load(canvas, y * width + x, BLOCK), np.int16) * 2
            found += convert(load(canvas, above + x, BLOCK), np.int16)
            store(sums, x + 1, found + convert(load(canvas, below + x, BLOCK), np.int16))
        sums[0], sums[width + 1] = sums[1], sums[width]
        for x in range(0, width, BLOCK):
            found = load(sums, x, BLOCK) + load(sums, x + 1, BLOCK) * 2 + load(sums, x + 2, BLOCK)
            store(smooth, y * width + x, convert((found + 8) >> 4, np.uint8))
    return smooth


@kernel
def _draw(picture: Grey, to_picture: NDArray[np.float64], canvas: Grey) -> None:
    """Each row is first read where it crosses the picture's columns, and then stretched."""
    (across, lean, left), (slope, down, top) = to_picture[0], to_picture[1]
    width, tilt = canvas.shape[1], slope / across
    steps = load(np.rint(np.arange(_LANES) * across * _ONE).astype(np.int16), 0, _LANES)
    starts = np.rint(np.arange(0, width, _LANES) * across * _ONE).astype(np.int64)
    climbs = np.rint(np.arange(_WINDOW) * tilt * _ONE).astype(np.int16)
    crossings = np.empty(int(width * across) + 3 * _WINDOW, np.uint8)
    for y in range(len(canvas)):
        first, offset = divmod(round((left + lean * y) * _ONE), _ONE)
        _cross(picture, first, top + down * y - tilt * (left + lean * y), tilt, climbs, crossings)
        for block in range(len(starts)):
            start = starts[block] + offset
            places = steps + (start & (_ONE - 1))
            pairs = pick_pairs(load(crossings, start >> _BITS, _WINDOW), places >> _BITS)
            rise = ((pairs >> 8) - (pairs & 255)) * (places & (_ONE - 1))
            level = ((pairs & 255) * _ONE + rise + _HALF) >> _BITS
            store(canvas, y * width + block * _LANES, convert(level, np.uint8))


@kernel
def _cross(
    picture: Grey, first: int, top: float, tilt: float, climbs: Integers, crossings: Grey
) -> None:
    """The levels along the line y = top + tilt * x, at the columns from `first` on."""
    height, width = picture.shape
    room = len(crossings) - _WINDOW
    first = min(max(first, 1 - room), width - 1)
    start, stop = max(first, 0), min(first + room, width)
    x, row, run = start, int(np.floor(top + tilt * start)), 1 / tilt if tilt else 0.0
    while x < stop:
        # Up to `end`, the line lies between this row and the next.
        end = int(min(np.ceil((row + (tilt > 0) - top) * run), stop)) if tilt else stop
        upper, lower = (
            min(max(row, 0), height - 1) * width,
            min(max(row + 1, 0), height - 1) * width,
        )
        while x < end:
            share = int((top + tilt * x - row) * _ONE + 0.5)
            if lower + x + _WINDOW > picture.size:
                a, b = picture.flat[upper + x], picture.flat[lower + x]
                crossings[x - first] = (a * (_ONE - share) + b * share + _HALF) >> _BITS
                x += 1
                continue
            above = convert(load(picture, upper + x, _WINDOW), np.int16)
            rise = convert(load(picture, lower + x, _WINDOW), np.int16) - above
            level = (
                above * _ONE
                + rise * (lesser(greater(load(climbs, 0, _WINDOW) + share, 0), _ONE))
                + _HALF
            )
            store(crossings, x - first, convert(level >> _BITS, np.uint8))
            x = min(x + _WINDOW, end)
        row += 1 if tilt > 0 else -1
    crossings[: start - first] = crossings[start - first]
    crossings[stop - first :] = crossings[stop - first - 1]
