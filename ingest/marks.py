"""Telling the pen's marks from specks and from what shows through the paper."""

from dataclasses import dataclass

import numpy as np

from .arrays import Flags, Floats, Grey, Integers
from .compiling import kernel
from .medians import weighted_median
from .runs import components

_FAINTEST = 0.4
"""As a share of the strength of the page's ink."""


@dataclass(frozen=True)
class Marks:
    """Connected pieces of ink."""

    of_run: Integers
    solid: Flags
    """For each mark, whether it is neither a speck nor much fainter than the page's ink."""
    ink_strength: float
    """How much darker than the paper the page's typical stroke is."""


def find_marks(runs: Integers, dark: Grey, paper: int, smallest: int) -> Marks:
    """A speck has fewer pixels than `smallest`."""
    of_run = components(runs, np.zeros(len(runs), np.bool_))
    counts, areas, squares = _totals(runs, of_run, dark, paper)
    strengths, large = np.sqrt(squares / counts), areas >= smallest
    # There can be as much showing through as there is writing, so darker marks count for more.
    typical = weighted_median(strengths, counts * strengths * large)
    return Marks(of_run, large & (strengths > _FAINTEST * typical), typical)


@kernel
def _totals(runs: Integers, of_run: Integers, dark: Grey, paper: int) -> Floats:
    """For each mark: its runs, its pixels, and the squares of the darkness mid-run."""
    totals = np.zeros((3, of_run.max() + 1 if len(runs) else 0), np.float32)
    for run, mark in enumerate(of_run):
        y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        totals[0, mark] += 1
        totals[1, mark] += stop - start
        totals[2, mark] += (np.float32(dark[y, (start + stop) // 2]) - np.float32(paper)) ** 2
    return totals
