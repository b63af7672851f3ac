"""The seven PDFs of Bulacu, Schomaker and Brink (2007), laid end to end in one row."""

from itertools import accumulate

import numpy as np

from .arrays import Floats
from .codebook import default_codebook
from .contours import Contours
from .graphemes import emission_of_stencils, stencils
from .texture import direction, hinge, ink_runs, leg_directions, white_runs

SIZES: dict[str, int] = {
    "f1": 12,
    "f2": 300,
    "f3h": 144,
    "f3v": 144,
    "f4": 400,
    "f5h": 60,
    "f5v": 60,
}

CELLS: dict[str, slice] = {
    name: slice(end - SIZES[name], end)
    for name, end in zip(SIZES, accumulate(SIZES.values()), strict=True)
}

# For the fused distance, the sum of weight * (p - q)^2 / (p + q) over all cells. They also even
# out scale: f4 has few events in many cells, so its distances are much the largest.
WEIGHTS: dict[str, float] = {
    "f1": 0.01,
    "f2": 0.51,
    "f3h": 0.02,
    "f3v": 0.02,
    "f4": 0.07,
    "f5h": 0.28,
    "f5v": 0.09,
}


def measure(contours: Contours) -> Floats:
    """A page's PDFs, at `CELLS`. Each sums to 1, or is all zero if it had nothing to count."""
    legs = leg_directions(contours)
    rows, columns = ink_runs(contours)
    f3h, f5h = white_runs(legs, rows)
    f3v, f5v = white_runs(legs, columns)
    f4 = emission_of_stencils(stencils(contours, columns), default_codebook())
    return np.concatenate([direction(legs), hinge(legs, contours), f3h, f3v, f4, f5h, f5v])
