"""Names for the arrays that pass between steps."""

from collections.abc import Callable
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Halved:
    """A picture of which only a copy at half the size has been decoded so far."""

    half: Grey
    shape: tuple[int, int]
    whole: Callable[[], Grey]
