"""The outlines of ink, which most features read in place of pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Integers, Mask
from .compiling import kernel
from .lanes import load, store
from .runs import find_runs

STEPS = np.array([(1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)], np.int32)
"""The (dx, dy) of each chain code: anticlockwise from the right, as the page is seen."""

_LANES = 8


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
    points, starts = _follow(runs, _links(runs))
    return Contours(points.view(np.int32).reshape(-1, 2), starts)


@kernel
def _links(runs: Integers) -> Integers:
    """For each end of a run, the end that its contour comes to next. Run r has ends 2r and 2r + 1.

    A contour goes down from a left end and up from a right one. Where no run touches on that side,
    it goes along its own to the other end.
    """
    links = np.arange(2 * len(runs)).astype(np.int32) ^ np.int32(1)
    passed, last_above, last_below = 0, -1, -1
    for run in range(len(runs)):
        above, start, stop = runs[run, 0] - 1, runs[run, 1], runs[run, 2]
        while runs[passed, 0] < above or (runs[passed, 0] == above and runs[passed, 2] < start):
            passed += 1
        other = passed
        while runs[other, 0] == above and runs[other, 1] <= stop:
            if other == last_above:
                links[2 * run - 1] = 2 * run
            else:
                links[2 * other] = 2 * other - 1 if run == last_below else 2 * run
            links[2 * run + 1] = 2 * other + 1
            last_above, last_below, other = other, run, other + 1
    return links


@kernel
def _follow(runs: Integers, links: Integers) -> tuple[Integers, Integers]:
    """Between two ends, a contour runs forwards on its own row, or backwards on the next.

    A point is written as one number, with its row in the upper half. `links` is used up.
    """
    # Each point passes a side of its pixel. Memory that is never written costs nothing.
    points = np.empty(2 * ((runs[:, 2] - runs[:, 1]).sum() + len(runs)) + _LANES, np.int64)
    starts, steps = np.zeros(len(runs) + 1, np.int64), load(np.arange(_LANES), 0, _LANES)
    count = contours = 0
    for first in range(0, len(links), 2):
        if links[first] < 0:
            continue
        end, x = first, int(runs[first // 2, 1])
        while links[np.uint32(end)] >= 0:
            to = int(links[np.uint32(end)])
            links[np.uint32(end)] = -1
            heading, row = 1 - 2 * (end & 1), int(runs[np.uint32(end >> 1), 0]) << 32
            next_x = int(runs[np.uint32(to >> 1), np.uint32(1 + (to & 1))] - (to & 1))
            ahead = (next_x - x) * heading
            store(points, count, steps * heading + (row + x))
            for step in range(_LANES, ahead):
                points[count + step] = row + x + step * heading
            count += max(ahead, int(to >> 1 != end >> 1))
            behind = row + (heading << 32) + x - heading
            store(points, count, steps * -heading + behind)
            for step in range(_LANES, -ahead - 1):
                points[count + step] = behind - step * heading
            count += max(-ahead - 1, 0)
            end, x = to, next_x
        if count == starts[contours]:
            points[count] = (int(runs[first // 2, 0]) << 32) + x
            count += 1
        contours += 1
        starts[contours] = count
    return points[:count].copy(), starts[: contours + 1].copy()
