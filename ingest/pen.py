"""Evening out the width of the pen, which says more about the pen and the scanner than the hand."""

import numpy as np

from .arrays import Grey, Integers, Mask
from .compiling import kernel
from .darkness import CREST
from .layout import Region

PEN_WIDTH = 3.3
"""In pixels at the standard script size."""

_EVENING = 0.65
"""How far a pen is brought towards `PEN_WIDTH`. What is left of the difference still helps."""

_LEVELS = np.arange(CREST // 5, CREST * 11 // 10)
_SAMPLE = 200_000


def level_for_pen(relief: Grey, writing: Region) -> int:
    """The level at which to cut the relief: high to thin the strokes, low to thicken them."""
    row_step = 1 + relief.size // _SAMPLE
    areas, sides = _areas_and_sides(relief, row_step, writing.cells, writing.side)
    # A stroke has two edges, and a unit of edge passes 4 / pi sides of pixels on average.
    widths = 8 / np.pi * (areas + 1) / (sides + 1)
    natural = widths[CREST // 2]
    wanted = natural * (PEN_WIDTH / natural) ** _EVENING
    return int(_LEVELS[np.abs(widths[_LEVELS] - wanted).argmin()])


@kernel
def _areas_and_sides(
    relief: Grey, row_step: int, cells: Mask, side: int
) -> tuple[Integers, Integers]:
    """For each level, the pixels above it and the sides of pixels that it passes between."""
    areas, sides = np.zeros(256, np.int64), np.zeros(256, np.int64)
    for y in range(0, len(relief) - 1, row_step):
        row, below = relief[y], relief[y + 1]
        for cell in range(cells.shape[1]):
            stop = min((cell + 1) * side, len(row) - 1) if cells[y // side, cell] else 0
            for x in range(cell * side, stop):
                if row[x] | row[x + 1] | below[x]:
                    areas[row[x]] += 1
                    for other in (row[x + 1], below[x]):
                        sides[min(row[x], other)] += 1
                        sides[max(row[x], other)] -= 1
    return areas.sum() - areas.cumsum(), sides.cumsum()
