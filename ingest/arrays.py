"""Names for the arrays that pass between steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Grey = NDArray[np.uint8]
"""A picture, 0 for black and 255 for white."""

type Mask = NDArray[np.uint8]
"""1 where there is ink and 0 elsewhere."""

type Flags = NDArray[np.bool_]
type Floats = NDArray[np.float32]
type Integers = NDArray[np.integer[Any]]


def weighted_median(values: Floats, weights: Floats) -> float:
    """0 where nothing has any weight."""
    values, weights = values[weights > 0], weights[weights > 0]
    if not len(values):
        return 0.0
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
