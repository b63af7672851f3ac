"""Ink as its horizontal runs, so that work on it costs nothing for blank paper."""

import numpy as np

from .arrays import Flags, Grey, Integers
from .compiling import kernel


def find_runs(picture: Grey, level: int = 0) -> Integers:
    """The (row, start, stop) of each run of pixels above `level`, in scanning order."""
    return _find_runs(np.ascontiguousarray(picture), np.uint8(level))


@kernel
def _find_runs(picture: Grey, level: np.uint8) -> Integers:
    height, width = picture.shape
    runs = np.empty((picture.size // 32 + width, 3), np.int32)
    inked = np.zeros(width + 2, np.uint8)
    changes = np.zeros((width + 8) // 8 * 8, np.uint8)
    words = changes.view(np.uint64)
    edges = np.empty(len(changes) + 1, np.int32)
    busy = np.empty(len(words) + 1, np.uint32)
    count = 0
    for y in range(height):
        row = picture[y]
        for x in range(width):
            inked[x + 1] = row[x] > level
        for x in range(width + 1):
            changes[x] = inked[x] ^ inked[x + 1]
        # Writing always and advancing sometimes spares branches that cannot be predicted.
        found = np.uint64(0)
        for word in range(len(words)):
            busy[found] = word
            found += np.uint64(words[word] != 0)
        ends = np.uint64(0)
        for word in busy[:found]:
            for byte in range(8):
                edges[ends] = 8 * word + byte
                ends += (words[word] >> np.uint64(8 * byte)) & np.uint64(1)
        if count + width > len(runs):
            runs = np.concatenate((runs, runs))
        for run in range(int(ends) // 2):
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
