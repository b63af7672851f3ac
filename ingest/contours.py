"""The outlines of ink, which most features read in place of pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Integers, Mask


@dataclass(frozen=True)
class Contours:
    """Closed 8-connected chains of boundary pixels, outer and inner, laid end to end.

    Contour `k` is `points[starts[k]:starts[k + 1]]`, as int32 (x, y) pairs with y downwards.
    Walking along any of them, the ink is on the left as the page is seen.
    """

    points: Integers
    starts: Integers


def trace(mask: Mask) -> Contours:
    chains, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    starts = np.cumsum([0, *map(len, chains)])
    if not chains:
        return Contours(np.empty((0, 2), np.int32), starts)
    return Contours(np.concatenate(chains, dtype=np.int32).reshape(-1, 2), starts)
