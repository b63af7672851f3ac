"""The seven PDFs of Bulacu, Schomaker and Brink (2007), laid end to end in one row."""

from itertools import accumulate

import numpy as np

from .arrays import Floats, Mask
from .codebook import default_codebook
from .contours import Contours
from .graphemes import emission, graphemes_of_runs
from .texture import co_occurrence, direction, hinge, ink_runs, leg_directions, run_lengths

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

WEIGHTS: dict[str, float] = {
    "f1": 0.05,
    "f2": 0.4,
    "f3h": 0.15,
    "f3v": 0.15,
    "f4": 0.05,
    "f5h": 0.1,
    "f5v": 0.1,
}


def measure(mask: Mask, contours: Contours) -> Floats:
    """A page's PDFs, at `CELLS`. Each sums to 1, or is all zero if it had nothing to count."""
    legs = leg_directions(contours)
    rows, columns = ink_runs(contours)
    return np.concatenate(
        [
            direction(legs),
            hinge(legs, contours),
            co_occurrence(legs, rows),
            co_occurrence(legs, columns),
            emission(graphemes_of_runs(contours, columns), default_codebook()),
            run_lengths(rows),
            run_lengths(columns),
        ]
    )
