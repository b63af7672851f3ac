"""Removing straight lines (ruling, frames, page edges) while keeping the strokes that cross them.

Lengths are in pixels, and suit writing from half the standard script size upwards.
"""

import cv2
import numpy as np

from .arrays import Floats, Grey, Integers
from .compiling import kernel
from .lanes import bits_above, load, lowest_bit, store
from .runs import find_runs

SHORTEST_LINE = 380

_THICKEST = 9
_WINDOW = 320
_COLUMN_STEP = 8
_STEEPEST = 0.1
_SEED_COVER = 0.42
_LONGEST_GAP = 100
_ASTRAY = 1.5
_LANES = 64


def erase_ruling(relief: Grey, level: int) -> None:
    """Erase near-horizontal and near-vertical lines from a canvas, also where they are broken."""
    for view in (relief, relief.T):
        across = view.T[::_COLUMN_STEP]
        if view is relief:
            # The same, but quicker: every eighth pixel is the lowest byte of a word.
            across = np.asarray(cv2.transpose(relief.view("<u8").astype(np.uint8)), np.uint8)
        thin = _aligned_crossings(find_runs(across, level))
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
        alike = abs(runs[other, 1] - top) <= 1 and abs(runs[other, 2] - bottom) <= 1
        if runs[other, 0] == before and alike and bottom - top <= _THICKEST:
            aligned[run] = aligned[other] = True
    thin, count = np.empty((len(runs) + 1, 3), np.float32), 0
    for run in range(len(runs)):
        top, bottom = runs[run, 1], runs[run, 2]
        thin[count, 0], thin[count, 1] = runs[run, 0] * _COLUMN_STEP, (top + bottom - 1) / 2
        thin[count, 2], count = bottom - top, count + aligned[run]
    return thin[:count]


@kernel
def _seeds(thin: Floats, height: int, width: int) -> Floats:
    """The (x, y, slope, thickness) of stretches where thin crossings line up: a Hough vote."""
    rises = int(_STEEPEST * _WINDOW / 2)
    needed = _SEED_COVER * _WINDOW / _COLUMN_STEP
    slopes = 2 * rises + 1
    size = (height + slopes + 2) * slopes
    single, votes = np.empty(size + slopes + _LANES, np.uint8), np.zeros(size + _LANES, np.uint8)
    table, seeds = votes[:size].reshape(-1, slopes), []
    for left in range(0, width - _WINDOW // 2, _WINDOW):
        first, last = np.searchsorted(thin[:, 0], np.array([left, left + _WINDOW], np.float32))
        if last - first < needed:
            continue
        middle = left + _WINDOW / 2
        single[:] = 0
        for crossing in range(first, last):
            # In 65,536ths of a row.
            lever = int((thin[crossing, 0] - middle) / (_WINDOW / 2) * 2**16)
            row = int((thin[crossing, 1] + rises + 1) * 2**16) + lever * rises
            for rise in range(slopes):
                single[np.uint32(((row - lever * rise) >> 16) * slopes + rise)] += 1
        # A crossing counts for two rows.
        strong = []
        for start in range(0, size, _LANES):
            both = load(single, start, _LANES) + load(single, start + slopes, _LANES)
            store(votes, start, both)
            bits = bits_above(both, int(needed) - 1)
            while bits:
                strong.append(divmod(start + lowest_bit(bits), slopes))
                bits &= bits - np.uint64(1)
        for cell, rise in strong:
            if table[cell, rise] < table[max(cell - 3, 0) : cell + 4].max():
                continue
            table[cell, rise] = 255
            y, slope = float(cell - rises), (rise - rises) / (_WINDOW / 2)
            window = thin[first:last]
            on_line = np.abs(window[:, 1] - y - slope * (window[:, 0] - middle)) <= 1.1
            seeds.append((middle, y, slope, float(np.median(window[:, 2][on_line]))))
    return np.array(seeds, np.float32).reshape(-1, 4) if seeds else np.empty((0, 4), np.float32)


@kernel
def _erase_lines(relief: Grey, level: int, seeds: Floats) -> None:
    """Erase along each seed's line where the ink is no thicker than the line."""
    track = np.empty((relief.shape[1], 3), np.float32)
    for seed in seeds:
        first, last = (
            _follow(relief, level, seed, -1, track),
            _follow(relief, level, seed, 1, track),
        )
        if last - first < SHORTEST_LINE or _is_handwritten(track[first : last + 1]):
            continue
        for x in range(first, last + 1):
            top, bottom, error = track[x]
            if error <= _ASTRAY:
                # The soft rim goes too, or a lower level would bring the line back.
                relief[max(int(top) - 1, 0) : int(bottom) + 1, x] = 0


@kernel
def _follow(relief: Grey, level: int, seed: Floats, heading: int, track: Floats) -> int:
    """The last column where the line is surely there, going left (-1) or right (1).

    For each column passed, `track` gets the top and bottom of the ink on the line, and how far
    its middle is from the line's: more than `_ASTRAY` where there is none, or it is not the line.
    """
    height, width = relief.shape
    x, y, slope, thickest = (
        int(seed[0]) + (heading - 1) // 2,
        seed[1],
        seed[2],
        seed[3] * 1.25 + 1.5,
    )
    sure, gap, streak = x - heading, 0.0, 0
    while 0 <= x < width and 1 <= y < height - 2 and gap < _LONGEST_GAP:
        row = int(y + 0.5)
        if relief[row, x] <= level:
            row += 1 if relief[row + 1, x] > level else -1
        top = bottom = row
        while bottom < height and bottom - row <= thickest and relief[bottom, x] > level:
            bottom += 1
        while bottom > row and top > 0 and row - top <= thickest and relief[top - 1, x] > level:
            top -= 1
        error = (top + bottom - 1) / 2 - y if 0 < bottom - top <= thickest else 2 * _ASTRAY
        track[x, 0], track[x, 1], track[x, 2] = top, bottom, abs(error)
        if abs(error) <= _ASTRAY:
            # Steering gently follows a warped page, and not a letter.
            y, slope = y + 0.04 * error, slope + 0.0002 * error * heading
            gap, streak = max(gap - 2, 0), streak + 1
            if gap == 0 and streak >= 4:
                sure = x
        else:
            gap, streak = gap + (0.3 if bottom > top else 1), 0
        x, y = x + heading, y + slope * heading
    return sure


@kernel
def _is_handwritten(track: Floats) -> bool:
    """A headline or baseline wavers, stops between words and has letters hanging from it.

    Ruling may do one or two of those things.
    """
    on_line, empty = track[:, 2] <= _ASTRAY, track[:, 0] == track[:, 1]
    wavering = np.sqrt(np.mean(track[:, 2][on_line] ** 2))
    return bool(wavering > 0.52 and empty.mean() > 0.08 and (~on_line & ~empty).mean() > 0.06)
