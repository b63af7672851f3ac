"""From grey levels to strokes, whatever the paper, the light and the strength of the ink."""

import cv2
import numpy as np

from .arrays import Grey, Mask

MIN_CONTRAST = 18
"""Marks that are darker than their paper by less than this, out of 255, are never ink."""

_GRAIN_MARGIN = 5.0
_FAINTEST_STROKE = 0.3


def is_negative(grey: Grey) -> bool:
    """Whether the thin marks are lighter than what surrounds them, as on microfilm."""
    step = max(1, round((grey.size / 60_000) ** 0.5))
    sample = np.ascontiguousarray(grey[::step, ::step])
    relief = sample.astype(np.float32) - cv2.medianBlur(sample, 5)
    return float(np.sum(relief * np.abs(relief))) > 0


def darkness(grey: Grey, widest_stroke: float) -> Grey:
    """How much darker each pixel is than the paper around it, from 0 to 255.

    Anything broader than `widest_stroke` counts as paper, which is how borders, shadows and
    stains vanish.
    """
    step = max(1, round(widest_stroke / 5))
    paper = cv2.dilate(np.ascontiguousarray(grey[::step, ::step]), _square(5))
    # Eroding further than the dilation keeps the rim of a dark border from looking like a stroke.
    paper = cv2.blur(cv2.erode(paper, _square(9)), (3, 3))
    dimmest = max(float(np.percentile(paper[::4, ::4], 90)) / 2, 1)
    paper = cv2.resize(paper, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.divide(cv2.subtract(paper, grey), cv2.max(paper, dimmest), scale=255))


def grain(dark: Grey) -> tuple[float, float]:
    """The darkness of bare paper, and the level that its noise stays under."""
    counts = np.bincount(dark[::5, ::5].ravel(), minlength=256)
    # Flat areas of zero are a scanner's backdrop or a border, and would hide the paper's noise.
    counts[0] //= 4 if counts[0] < counts[1:MIN_CONTRAST].sum() * 4 else 1
    lower, middle = np.searchsorted(np.cumsum(counts), counts.sum() * np.array([0.16, 0.5]))
    middle = min(middle, 64)
    return float(middle), float(middle + max(_GRAIN_MARGIN * (middle - lower), MIN_CONTRAST))


def strokes(dark: Grey, peaks: Grey, paper: float, floor: float) -> Mask:
    """Cut each stroke at half its own height, so that blur and faint ink keep its width."""
    cut = np.maximum((np.arange(256) + paper) / 2, floor).clip(0, 254).astype(np.uint8)
    return np.greater(dark, cv2.LUT(peaks, cut)).view(np.uint8)


def peaks_of(dark: Grey) -> Grey:
    """The darkest level within reach of each pixel: the middle of the stroke that it lies on."""
    return np.asarray(cv2.dilate(dark, _square(7)))


def _square(side: int) -> Mask:
    return np.ones((side, side), np.uint8)
