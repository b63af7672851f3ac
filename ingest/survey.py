"""A first look at a scan, at low resolution: where its writing is, how large and how tilted."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from .arrays import Grey
from .contours import trace_runs
from .darkness import EDGE, darken, grain, is_negative, relief_of
from .layout import Writing, find_writing
from .marks import find_marks
from .ruling import erase_ruling
from .runs import find_runs
from .size import skew

SMALLEST_SCRIPT = 5
"""In the scan's pixels. Anything finer is grain or a printer's screen, and could not be read."""

_FIRST_PIXELS = 3_200_000
_MOST_PIXELS = 32_000_000
# Smaller writing runs together and larger grows ragged, and either would be measured wrongly.
_LEGIBLE, _AMPLE = 11, 36


class Pyramid:
    """A scan, dark on light, at its own resolution (level 0) and halved as often as is asked."""

    def __init__(self, grey: Grey) -> None:
        self._levels = [np.ascontiguousarray(~grey if is_negative(grey) else grey)]

    def __getitem__(self, level: int) -> Grey:
        while len(self._levels) <= level:
            last = self._levels[-1]
            height, width = (max(length // 2, 1) for length in last.shape)
            even = last[: 2 * height, : 2 * width]
            half = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
            self._levels.append(np.asarray(half))
        return self._levels[level]

    def level_within(self, pixels: int) -> int:
        return max(0, int(np.ceil(np.log2(self[0].size / pixels) / 2)))


@dataclass(frozen=True)
class Survey:
    level: int
    writing: Writing
    """In the pixels of that level."""
    skew: float
    ink_strength: float


def survey(scan: Pyramid) -> Survey | None:
    """Looks at the level where the writing has a fair size. None where there is no writing."""
    # Small writing on a large sheet must not be reduced until its lines pass for strokes.
    finest = scan.level_within(_MOST_PIXELS)
    level = first = max(min(scan.level_within(_FIRST_PIXELS), 2), finest)
    found = _survey_level(scan, level)
    while level > finest and (found is None or found.writing.size < _LEGIBLE):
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
    dark = scan[level].copy() if level else cast(Grey, cv2.GaussianBlur(scan[0], (3, 3), 0))
    darken(dark)
    paper, noise = grain(dark)
    relief = relief_of(dark, paper, noise)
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
    return Survey(level, writing, angle, marks.ink_strength)
