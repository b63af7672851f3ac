"""A first look at a scan, at low resolution: where its writing is, how large and how tilted."""

from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from .arrays import Grey, Halved
from .canvas import smoothed, widened
from .contours import trace_runs
from .darkness import EDGE, darken, grain, is_negative, relief_of
from .halftones import find_halftones, without
from .layout import Writing, find_writing
from .marks import find_marks
from .ruling import erase_ruling
from .runs import find_runs
from .size import skew

SMALLEST_SCRIPT = 5
"""In the scan's pixels. Anything finer is grain or a printer's screen, and could not be read."""

# Pixels of the scan, up to which the first look is at its own size, and at half of it.
_MOST_FOR_WHOLE, _MOST_FOR_HALF = 1_600_000, 12_800_000
_MOST_PIXELS = 32_000_000
# Smaller writing runs together and larger grows ragged, and either would be measured wrongly.
_LEGIBLE, _AMPLE = 10.5, 37
_LEGIBLE_AT_HALF = 9
# Fewer pixels merge the finest turns of the pen. Writing seems larger by this power of its size.
_USUAL_SIZE, _SWELLING = 24, 0.06


class Pyramid:
    """A scan, dark on light and without its halftones, whole (level 0) or halved so many times."""

    def __init__(self, picture: Grey | Halved, keep_halftones: bool = False) -> None:
        self.shape, self._picture = picture.shape, picture
        level, grey = (1, picture.half) if isinstance(picture, Halved) else (0, picture)
        self._halftones = None if keep_halftones else find_halftones(grey)
        grey = without(grey, self._halftones)
        self._negative = is_negative(grey)
        self._levels = {level: self._positive(grey)}

    def __getitem__(self, level: int) -> Grey:
        if level in self._levels:
            return self._levels[level]
        if level:
            last = self[level - 1]
            height, width = (max(length // 2, 1) for length in last.shape)
            even = last[: 2 * height, : 2 * width]
            grey = cast(Grey, cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        else:
            grey = self._positive(without(cast(Halved, self._picture).whole(), self._halftones, 2))
        return self._levels.setdefault(level, grey)

    def level_within(self, pixels: int) -> int:
        return max(0, int(np.ceil(np.log2(self.shape[0] * self.shape[1] / pixels) / 2)))

    def _positive(self, grey: Grey) -> Grey:
        return np.ascontiguousarray(~grey if self._negative else grey)


@dataclass(frozen=True)
class Survey:
    level: int
    writing: Writing
    """In the pixels of that level."""
    skew: float
    ink_strength: float

    @property
    def is_legible(self) -> bool:
        return self.writing.size >= (_LEGIBLE_AT_HALF if self.level == 1 else _LEGIBLE)


def survey(scan: Pyramid) -> Survey | None:
    """Looks at the level where the writing has a fair size. None where there is no writing."""
    # Small writing on a large sheet must not be reduced until its lines pass for strokes.
    finest = scan.level_within(_MOST_PIXELS)
    usual = min(scan.level_within(_MOST_FOR_WHOLE), 1) + (scan.level_within(_MOST_FOR_HALF) > 0)
    level = first = max(usual, finest)
    found = _survey_level(scan, level)
    while level > finest and not (found and found.is_legible):
        level -= 1
        found = _survey_level(scan, level)
    if found is None or found.writing.size < SMALLEST_SCRIPT:
        # The strokes of a huge script are so broad that they were taken for paper.
        found = _survey_level(scan, first + 2)
        if found is None or found.writing.size < _AMPLE:
            return None
    while found.writing.size > _AMPLE and (coarser := _survey_level(scan, found.level + 1)):
        found = coarser
    return found


def _survey_level(scan: Pyramid, level: int) -> Survey | None:
    # Halving has smoothed the other levels.
    dark = widened(scan[level]) if level else smoothed(widened(scan[0]))
    darken(dark)
    paper, noise = grain(dark)
    relief = relief_of(dark, paper, noise)
    relief[:, scan[level].shape[1] :] = 0
    erase_ruling(relief, EDGE)
    runs = find_runs(relief, EDGE)
    marks = find_marks(runs, dark, paper, smallest=4)
    runs = runs.compress(marks.solid[marks.of_run], axis=0)
    contours = trace_runs(runs)
    writing = find_writing(runs, contours, dark.shape, marks.ink_strength)
    if writing is None:
        return None
    points = contours.points[:: 1 + len(contours.points) // 5000]
    angle = skew(points[writing.region.holds(*points.T)], writing.size)
    writing = replace(writing, size=writing.size * (writing.size / _USUAL_SIZE) ** _SWELLING)
    return Survey(level, writing, angle, marks.ink_strength)
