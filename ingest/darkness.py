"""From grey levels to strokes, whatever the paper, the light and the strength of the ink."""

from typing import cast

import cv2
import numpy as np

from .arrays import Grey
from .compiling import kernel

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
_STROKE_REACH = 7


def is_negative(grey: Grey) -> bool:
    """Whether the thin marks are lighter than what surrounds them, as on microfilm."""
    step = min(max(round((grey.size / 20_000) ** 0.5), 4), 20)
    sample = np.ascontiguousarray(grey[::step, ::step])
    relief = sample.astype(np.float32) - cv2.medianBlur(sample, 15)
    marks = relief[np.abs(relief) > MIN_CONTRAST]
    return float(marks @ np.abs(marks)) > 0


def darken(grey: Grey) -> None:
    """Turn grey levels, in place, into how much darker than its paper each pixel is, up to 255.

    Anything over 30 pixels broad counts as paper, which is how borders, shadows and stains vanish.
    """
    paper = cv2.dilate(np.ascontiguousarray(grey[::_PAPER_STEP, ::_PAPER_STEP]), _square(5))
    # Eroding further than the dilation keeps the rim of a dark border from looking like a stroke.
    paper = cv2.blur(cv2.erode(paper, _square(9)), (3, 3))
    # Against a dark backdrop, a little noise would be a large share of the light.
    dimmest = max(float(np.percentile(paper[::8, ::8], 90)) / 2, 32)
    rows = cast(Grey, cv2.resize(paper, (grey.shape[1], len(paper))))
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
    relief = cast(Grey, cv2.blur(dark, (5, 5)))
    peaks = cast(Grey, cv2.dilate(dark, _square(_STROKE_REACH)))
    _relieve(dark, peaks, relief, np.float32(paper), np.float32(floor))
    return relief


def _square(side: int) -> Grey:
    return np.ones((side, side), np.uint8)


@kernel
def _darken(grey: Grey, paper_rows: Grey, dimmest: np.float32) -> None:
    for y in range(len(grey)):
        row, above = grey[y], paper_rows[y // _PAPER_STEP]
        below = paper_rows[min(y // _PAPER_STEP + 1, len(paper_rows) - 1)]
        share = np.float32(y % _PAPER_STEP / _PAPER_STEP)
        for x in range(len(row)):
            paper = np.float32(above[x]) + share * (np.float32(below[x]) - np.float32(above[x]))
            lack = np.maximum(paper - np.float32(row[x]), np.float32(0))
            row[x] = np.int32(np.float32(255) * lack / np.maximum(paper, dimmest))


@kernel
def _relieve(dark: Grey, peaks: Grey, around: Grey, paper: np.float32, floor: np.float32) -> None:
    """Overwrites `around`, the mean darkness about each pixel."""
    for y in range(len(dark)):
        row, peak, out = dark[y], peaks[y], around[y]
        for x in range(len(row)):
            here = np.float32(row[x])
            sharp = here - paper + np.float32(_SHARPENING) * (here - np.float32(out[x]))
            share = np.float32(CREST) * sharp / np.maximum(np.float32(peak[x]) - paper, floor)
            share = np.minimum(np.maximum(share, np.float32(0)), np.float32(255))
            out[x] = np.int32(share if here - paper > floor else np.float32(0))
