"""Removing straight lines (ruling, frames, page edges) while keeping the strokes that cross them.

Lengths are in pixels of ink at the standard script size.
"""

import numpy as np

from .arrays import Floats, Grey, Integers, kernel
from .runs import find_runs

_THICKEST = 9
_WINDOW = 320
_COLUMN_STEP = 8
_STEEPEST = 0.1
_SEED_COVER = 0.42
_LONGEST_GAP = 100
_SHORTEST = 380


def erase_ruling(relief: Grey, level: int) -> None:
    """Erase near-horizontal and near-vertical lines in place, also where they are broken.

    A hand cannot hold a line to within a pixel for the length of several words, so the headline
    of Bangla and the baseline of Arabic stay.
    """
    for view in (relief, relief.T):
        columns = np.ascontiguousarray(view.T[::_COLUMN_STEP])
        thin = _aligned_crossings(find_runs(columns, level))
        _erase_lines(view, level, _seeds(thin, *view.shape))


@kernel
def _aligned_crossings(runs: Integers) -> Floats:
    """The (x, middle y, thickness) of each short run with a like one in a column next to it."""
    aligned = np.zeros(len(runs), np.bool_)
    other = 0
    for run in range(len(runs)):
        before, top, bottom = runs[run, 0] - 1, runs[run, 1], runs[run, 2]
        while runs[other, 0] < before or (runs[other, 0] == before and runs[other, 1] < top - 1):
            other += 1
        level = abs(runs[other, 1] - top) <= 1 and abs(runs[other, 2] - bottom) <= 1
        if runs[other, 0] == before and level and bottom - top <= _THICKEST:
            aligned[run] = aligned[other] = True
    thin = np.empty((aligned.sum(), 3), np.float32)
    for index, run in enumerate(np.flatnonzero(aligned)):
        column, top, bottom = runs[run]
        thin[index] = float(column * _COLUMN_STEP), (top + bottom - 1) / 2, float(bottom - top)
    return thin


@kernel
def _seeds(thin: Floats, height: int, width: int) -> Floats:
    """The (x, y, slope, thickness) of stretches where thin crossings line up: a Hough vote."""
    rises = int(_STEEPEST * _WINDOW / 2)
    needed = _SEED_COVER * _WINDOW / _COLUMN_STEP
    votes = np.empty((height + 2 * rises + 3, 2 * rises + 1), np.uint8)
    seeds = []
    for left in range(0, max(width - _WINDOW // 2, 1), _WINDOW // 2):
        first, last = np.searchsorted(thin[:, 0], np.array([left, left + _WINDOW], np.float32))
        middle = left + _WINDOW / 2
        votes[:] = 0
        strong = []
        for crossing in range(first, last):
            lever = (thin[crossing, 0] - middle) / (_WINDOW / 2)
            for rise in range(2 * rises + 1):
                row = int(thin[crossing, 1] - lever * (rise - rises) + rises)
                for cell in (row, row + 1):
                    votes[cell, rise] += 1
                    if votes[cell, rise] == int(needed):
                        strong.append((cell, rise))
        for cell, rise in strong:
            if votes[cell, rise] < votes[max(cell - 3, 0) : cell + 4].max():
                continue
            votes[cell, rise] = 255
            y, slope = float(cell - rises), (rise - rises) / (_WINDOW / 2)
            window = thin[first:last]
            on_line = np.abs(window[:, 1] - y - slope * (window[:, 0] - middle)) <= 1.1
            seeds.append((middle, y, slope, float(np.median(window[:, 2][on_line]))))
    return np.array(seeds, np.float32).reshape(-1, 4) if seeds else np.empty((0, 4), np.float32)


@kernel
def _erase_lines(relief: Grey, level: int, seeds: Floats) -> None:
    """Follow each seed both ways, and erase where the ink is no thicker than the line."""
    height, width = relief.shape
    runs = np.empty((width, 3), np.int32)
    for seed in range(len(seeds)):
        limit = seeds[seed, 3] * 1.25 + 1.5
        count = 0
        for heading in (1, -1):
            x, y, slope = int(seeds[seed, 0]) + (heading - 1) // 2, seeds[seed, 1], seeds[seed, 2]
            gap, sure, streak = 0.0, count, 0
            while 0 <= x < width and 1 <= y < height - 2 and gap < _LONGEST_GAP:
                row = int(y + 0.5)
                if relief[row, x] <= level:
                    row += 1 if relief[row + 1, x] > level else -1
                top, bottom = row, row
                while bottom < height and bottom - row <= limit and relief[bottom, x] > level:
                    bottom += 1
                while (
                    bottom > row and top > 0 and row - top <= limit and relief[top - 1, x] > level
                ):
                    top -= 1
                error = (top + bottom - 1) / 2 - y
                if 0 < bottom - top <= limit and abs(error) <= 1.5:
                    runs[count] = x, top, bottom
                    count += 1
                    streak += 1
                    y += 0.04 * error
                    slope += 0.0002 * error * heading
                    gap = max(gap - 2, 0)
                    if gap == 0 and streak >= 4:
                        sure = count
                else:
                    gap += 0.3 if bottom > top else 1
                    streak = 0
                x += heading
                y += slope * heading
            count = sure
        if count and runs[:count, 0].max() - runs[:count, 0].min() >= _SHORTEST:
            for run in range(count):
                relief[max(runs[run, 1] - 1, 0) : runs[run, 2] + 1, runs[run, 0]] = 0
