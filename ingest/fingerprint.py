"""Where the words lie on a page, which tells another scan of it from another page in its hand."""

import cv2
import numpy as np

from .arrays import Floats, Integers
from .contours import Contours

SIDE = 32
SAME_LAYOUT = 0.4
"""The cosine above which two fingerprints are taken to show one layout."""

_FINER, _NEIGHBOURS = 4, 5


def fingerprint(contours: Contours) -> Integers:
    """The ink's density on a grid that spans four standard deviations of it, as signed bytes."""
    points, side = contours.points.T.astype(np.float32, order="C"), _FINER * SIDE
    spread = 4 * points.std(1, keepdims=True) + 1
    x, y = (
        (((points - points.mean(1, keepdims=True)) / spread + 0.5) * side + 1)
        .clip(0, side + 1)
        .astype(int)
    )
    counts = np.bincount(y * (side + 2) + x, minlength=(side + 2) ** 2).reshape(side + 2, -1)
    smooth = cv2.GaussianBlur(counts[1:-1, 1:-1].astype(np.float32), (0, 0), _FINER / 2)
    cells = np.sqrt(cv2.resize(smooth, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    # The pages of one book share their lines and margins.
    for window in ((_NEIGHBOURS, 1), (1, _NEIGHBOURS)):
        cells -= cv2.blur(cells, window)
    cells = np.copysign(np.sqrt(np.abs(cells)), cells).ravel()
    signed: Integers = np.rint(127 * cells / (np.abs(cells).max() + 1e-9)).astype(np.int8)
    return signed


def layout_cosines(some: Integers, others: Integers) -> Floats:
    first = some.astype(np.float32)
    second = first if others is some else others.astype(np.float32)
    lengths = np.outer(*(np.sqrt(np.vecdot(rows, rows)) for rows in (first, second)))
    cosines: Floats = first @ second.T / lengths.clip(1)
    return cosines
