"""From grey levels to strokes, whatever the paper, the light and the strength of the ink."""

from typing import cast

import cv2
import numpy as np

from .arrays import Grey
from .canvas import BLOCK, drawn
from .compiling import kernel
from .lanes import bits_above, convert, greater, lesser, load, repeat, store

MIN_CONTRAST = 16
"""Marks that are darker than their paper by less than this, out of 255, are never ink."""

CREST = 128
"""The relief along the middle of a broad stroke."""

EDGE = 52
"""The relief at which a stroke ends, until its pen is known. Low, to keep hairlines whole."""

_GRAIN_MARGIN = 5.0
_ROUGHEST_GRAIN = 100
_PAPER_STEP = 6
_SHARPENING = 1.5
_STROKE_REACH, _AROUND = 3, 2


def is_negative(grey: Grey) -> bool:
    """Whether the thin marks are lighter than what surrounds them, as on microfilm."""
    step = min(max(round((grey.size / 12_000) ** 0.5), 4), 20)
    sample = np.ascontiguousarray(grey[::step, ::step])
    height, width = (length // 3 for length in sample.shape)
    if not (height and width):
        return False
    # A median of 5 over every third sample spans as much as one of 15, and is far quicker.
    lattices = sample[: 3 * height, : 3 * width].reshape(height, 3, width, 3).swapaxes(0, 1).copy()
    contrasts = lattices.astype(np.float32) - [cv2.medianBlur(some, 5) for some in lattices]
    marks = contrasts[np.abs(contrasts) > MIN_CONTRAST]
    return float(marks @ np.abs(marks)) > 0


def darken(grey: Grey) -> None:
    """Turn a canvas, in place, into how much darker than its paper each pixel is, up to 255.

    Anything over 30 pixels broad counts as paper, which is how borders, shadows and stains vanish.
    """
    paper = cv2.dilate(np.ascontiguousarray(grey[::_PAPER_STEP, ::_PAPER_STEP]), _square(5))
    # Eroding further than the dilation keeps the rim of a dark border from looking like a stroke.
    paper = cv2.blur(cv2.erode(paper, _square(9)), (3, 3))
    # Against a dark backdrop, a little noise would be a large share of the light.
    levels = np.sort(paper[::8, ::8], None)
    dimmest = max(int(levels[len(levels) * 9 // 10]) / 2, 32)
    across = paper.shape[1] / grey.shape[1]
    stretch = np.array([[across, 0, (across - 1) / 2], [0, 1, 0]])
    rows = drawn(cast(Grey, paper), stretch, (len(paper), grey.shape[1]))
    _darken(grey, rows, np.float32(dimmest))


def grain(dark: Grey) -> tuple[int, int]:
    """The darkness of bare paper, and how far above that its noise reaches."""
    counts = np.bincount(dark[::11, ::11].ravel(), minlength=256)
    # Flat areas of zero are a scanner's backdrop or a border, and would hide the paper's noise.
    counts[0] //= 4 if counts[0] < counts[1:MIN_CONTRAST].sum() * 4 else 1
    shares = np.array([0.16, 0.5, 0.95])
    lower, middle, upper = np.searchsorted(np.cumsum(counts), counts.sum() * shares)
    noise = _GRAIN_MARGIN * (middle - lower)
    # In a tight crop of dense writing, the middle lies in the ink's halo.
    if noise > _ROUGHEST_GRAIN and upper > _ROUGHEST_GRAIN + lower:
        return int(lower), _ROUGHEST_GRAIN // 2
    return int(middle), int(max(noise, MIN_CONTRAST))


def relief_of(dark: Grey, paper: int, floor: float) -> Grey:
    """Each pixel's darkness as a share of its stroke's, so that faint and dark ink look alike.

    It is 0 where the darkness is within `floor` of the paper's. Sharpening undoes some of a
    scanner's blur, and parts strokes that lie close together.
    """
    return _relief(dark, paper, float(floor))


def _square(side: int) -> Grey:
    return np.ones((side, side), np.uint8)


@kernel
def _darken(grey: Grey, paper_rows: Grey, dimmest: np.float32) -> None:
    height, width = grey.shape
    assert width % BLOCK == 0
    for y in range(height):
        upper = y // _PAPER_STEP
        lower, share = min(upper + 1, len(paper_rows) - 1), y % _PAPER_STEP / _PAPER_STEP
        for x in range(0, width, BLOCK):
            paper = convert(load(paper_rows, upper * width + x, BLOCK), np.float32)
            below = convert(load(paper_rows, lower * width + x, BLOCK), np.float32)
            paper += (below - paper) * share
            lack = greater(paper - convert(load(grey, y * width + x, BLOCK), np.float32), 0)
            store(grey, y * width + x, convert(lack * 255 / greater(paper, dimmest), np.uint8))


@kernel
def _relief(dark: Grey, paper: int, floor: float) -> Grey:
    height, width = dark.shape
    assert width % BLOCK == 0
    relief, faintest = np.empty_like(dark), min(int(paper + floor), 255)
    # Down each column: the darkest pixel nearby, and the sum of the nearest.
    peaks, sums = np.zeros(width + 2 * BLOCK, np.uint8), np.zeros(width + 2 * BLOCK, np.int16)
    for y in range(height):
        for x in range(0, width, BLOCK):
            peak, around = repeat(np.uint8(0), BLOCK), repeat(np.int16(0), BLOCK)
            for step in range(-_STROKE_REACH, _STROKE_REACH + 1):
                row = load(dark, min(max(y + step, 0), height - 1) * width + x, BLOCK)
                peak = greater(peak, row)
                if abs(step) <= _AROUND:
                    around += convert(row, np.int16)
            store(peaks, BLOCK + x, peak)
            store(sums, BLOCK + x, around)
        for step in range(_AROUND):
            sums[BLOCK - 1 - step], sums[BLOCK + width + step] = (
                sums[BLOCK],
                sums[BLOCK + width - 1],
            )
        for x in range(0, width, BLOCK):
            row, found = load(dark, y * width + x, BLOCK), repeat(np.uint8(0), BLOCK)
            if bits_above(row, faintest):
                peak, around = row, repeat(np.int16(0), BLOCK)
                for step in range(-_STROKE_REACH, _STROKE_REACH + 1):
                    peak = greater(peak, load(peaks, BLOCK + x + step, BLOCK))
                    if abs(step) <= _AROUND:
                        around += load(sums, BLOCK + x + step, BLOCK)
                here = convert(row, np.float32)
                mean = convert(around, np.float32) * (1 / (2 * _AROUND + 1) ** 2)
                sharp = here - paper + (here - mean) * _SHARPENING
                share = sharp * CREST / greater(convert(peak, np.float32) - paper, floor)
                found = convert(lesser(greater(share, 0), 255), np.uint8)
                found *= lesser(greater(row, faintest) - faintest, 1)
            store(relief, y * width + x, found)
    return relief
