"""The weighted median, which a page needs several times."""

import numpy as np

from .arrays import Floats, Integers
from .compiling import kernel


def weighted_median(values: Floats, weights: Floats) -> float:
    """Of values that are not negative. It is 0 where nothing has any weight."""
    values, weights = (np.ravel(np.asarray(some, np.float32)) for some in (values, weights))
    return float(np.int32(_halve(values.view(np.int32), weights)).view(np.float32))


@kernel
def _halve(bits: Integers, weights: Floats) -> int:
    """Such floats sort as their bits do, and 31 plain sums are quicker than sorting."""
    half, found = weights.sum() / 2, 0
    for bit in range(30, -1, -1):
        tried, below = np.int32(found | 1 << bit), np.float32(0)
        for place in range(len(bits)):
            below += weights[place] * np.float32(bits[place] < tried)
        found = int(tried) if below < half else found
    return found
