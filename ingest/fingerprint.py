"""Where the words lie on a page, which tells another scan of it from another page in its hand."""

import cv2
import numpy as np

from .arrays import Floats, Integers
from .compiling import kernel
from .contours import Contours

SIDE = 32
SAME_LAYOUT = 0.4
"""The cosine above which two fingerprints are taken to show one layout."""

_FINER, _NEIGHBOURS = 4, 5


def fingerprint(contours: Contours) -> Integers:
    """The ink's density on a grid that spans four standard deviations of it, as signed bytes."""
    smooth = cv2.GaussianBlur(_density(contours.points, _FINER * SIDE), (0, 0), _FINER / 2)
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


@kernel
def _density(points: Integers, side: int) -> Floats:
    x = y = xx = yy = 0
    for point in range(len(points)):
        x, xx = x + points[point, 0], xx + points[point, 0] * points[point, 0]
        y, yy = y + points[point, 1], yy + points[point, 1] * points[point, 1]
    means = np.array([x, y]) / len(points)
    across, down = side / (4 * np.sqrt(np.abs(np.array([xx, yy]) / len(points) - means**2)) + 1)
    left, top = side / 2 + 1 - means[0] * across, side / 2 + 1 - means[1] * down
    counts = np.zeros((side + 2, side + 2), np.int32)
    for point in range(len(points)):
        column = min(max(int(points[point, 0] * across + left), 0), side + 1)
        counts[min(max(int(points[point, 1] * down + top), 0), side + 1), column] += 1
    return counts[1:-1, 1:-1].astype(np.float32)
