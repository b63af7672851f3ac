"""The outlines of ink, which most features read in place of pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Integers, Mask
from .compiling import kernel
from .runs import find_runs

STEPS = np.array([(1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)], np.int32)
"""The (dx, dy) of each chain code: anticlockwise from the right, as the page is seen."""

_LEFT = 4
_INK, _PASSED = 1, 2


@dataclass(frozen=True)
class Contours:
    """Closed 8-connected chains of boundary pixels, outer and inner, laid end to end.

    Contour `k` is `points[starts[k]:starts[k + 1]]`, as int32 (x, y) pairs with y downwards.
    Walking along any of them, the ink is on the left as the page is seen.
    """

    points: Integers
    starts: Integers

    def chains(self) -> list[Integers]:
        """Each contour apart, as OpenCV takes them."""
        return np.split(self.points.astype(np.int32), self.starts[1:-1])

    def mask(self) -> Mask:
        """The ink that they outline. There must be some."""
        ink = np.zeros(self.points.max(0)[::-1] + 1, np.uint8)
        cv2.fillPoly(ink, self.chains(), 1)
        return ink


def trace(mask: Mask) -> Contours:
    return trace_runs(find_runs(mask))


def trace_runs(runs: Integers) -> Contours:
    """The outlines of the ink that `find_runs` found, or of any choice of its runs."""
    bottom, right = (int(runs[:, column].max(initial=0)) for column in (0, 2))
    return Contours(*_follow(runs, np.zeros((bottom + 3, right + 2), np.uint8), _SWEEPS))


def _sweeps() -> Integers:
    """By the way back and a pixel's inked neighbours: the next code, plus 8 if left is passed."""
    back, neighbours = np.mgrid[:8, :256]
    turns = np.stack([neighbours >> (back + turn) % 8 & 1 for turn in range(1, 9)]).argmax(0)
    table: Integers = (back + turns + 1) % 8 + 8 * ((_LEFT - back - 1) % 8 < turns)
    return table.astype(np.uint8)


_SWEEPS = _sweeps()


@kernel
def _follow(runs: Integers, canvas: Mask, sweeps: Integers) -> tuple[Integers, Integers]:
    """Moore's tracing. The left side of every run is on one contour, and is passed once."""
    width, pixels = canvas.shape[1], canvas.reshape(-1)
    area = 0
    for y, start, stop in runs:
        canvas[y + 1, start + 1 : stop + 1] = _INK
        area += stop - start
    offsets = STEPS[:, 1] * width + STEPS[:, 0]
    # Each point passes a side of its pixel. Memory that is never written costs nothing.
    points = np.empty((2 * (area + len(runs)), 2), np.int32)
    starts = np.zeros(len(runs) + 1, np.int64)
    count = contours = 0
    for y, x, _ in runs:
        at = first = (y + 1) * width + x + 1
        if pixels[first] & _PASSED:
            continue
        back = _LEFT - 1
        while True:
            neighbours = 0
            for code in range(8):
                neighbours |= (pixels[np.uint64(at + offsets[code])] & _INK) << code
            if count == starts[contours]:
                sweep = sweeps[_LEFT, neighbours] | 8
            else:
                sweep = sweeps[back, neighbours]
                if at == first and sweep & 8:
                    break
            points[count, 0], points[count, 1] = x, y
            count += 1
            if not neighbours:
                break
            pixels[at] |= _PASSED * (sweep >> 3)
            code = sweep & 7
            at, x, y, back = at + offsets[code], x + STEPS[code, 0], y + STEPS[code, 1], code ^ 4
        contours += 1
        starts[contours] = count
    return points[:count].copy(), starts[: contours + 1].copy()
