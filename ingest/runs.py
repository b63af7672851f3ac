"""Ink as its horizontal runs, so that work on it costs nothing for blank paper."""

import numpy as np

from .arrays import Flags, Grey, Integers
from .compiling import kernel
from .lanes import bits_above, load, lowest_bit

_LANES = 64


def find_runs(picture: Grey, level: int = 0) -> Integers:
    """The (row, start, stop) of each run of pixels above `level`, in scanning order."""
    return _find_runs(np.ascontiguousarray(picture), np.uint8(level))


@kernel
def _find_runs(picture: Grey, level: np.uint8) -> Integers:
    height, width = picture.shape
    runs = np.empty((picture.size // 32 + width, 3), np.int32)
    edges, count, one = np.empty(width + 2, np.int32), 0, np.uint64(1)
    for y in range(height):
        ends, before = 0, np.uint64(0)
        for x in range(0, width + 1, _LANES):
            inked, rest = np.uint64(0), min(width - x, _LANES)
            if y * width + x + _LANES <= picture.size:
                inked = bits_above(load(picture, y * width + x, _LANES), level)
                inked &= ~np.uint64(0) if rest == _LANES else (one << np.uint64(rest)) - one
            else:
                for lane in range(rest):
                    inked |= np.uint64(picture[y, x + lane] > level) << np.uint64(lane)
            changes, before = inked ^ (inked << one | before), inked >> np.uint64(_LANES - 1)
            while changes:
                edges[ends], ends = x + lowest_bit(changes), ends + 1
                changes &= changes - one
        if count + width > len(runs):
            runs = np.concatenate((runs, runs))
        for run in range(ends // 2):
            runs[count, 0], runs[count, 1], runs[count, 2] = y, edges[2 * run], edges[2 * run + 1]
            count += 1
    return runs[:count]


@kernel
def components(runs: Integers, cuts: Flags) -> Integers:
    """The 8-connected piece of ink that each run belongs to, numbered from 0 in scanning order.

    A run that is cut does not join those on the row before it.
    """
    parents = np.arange(len(runs), dtype=np.uint32)
    passed = 0
    for run in range(len(runs)):
        above, start, stop = runs[run, 0] - 1, runs[run, 1], runs[run, 2]
        while runs[passed, 0] < above or (runs[passed, 0] == above and runs[passed, 2] < start):
            passed += 1
        if cuts[run]:
            continue
        root, other = run, passed
        while runs[other, 0] == above and runs[other, 1] <= stop:
            found = other
            while parents[found] != found:
                parents[found] = parents[parents[found]]
                found = parents[found]
            parents[max(root, found)] = min(root, found)
            root = min(root, found)
            other += 1
    # A parent comes before its child, so one pass numbers them all.
    pieces = np.empty(len(runs), np.int64)
    count = 0
    for run in range(len(runs)):
        pieces[run] = count if parents[run] == run else pieces[parents[run]]
        count += parents[run] == run
    return pieces
