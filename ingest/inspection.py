"""A picture of what was kept of a page as handwriting, what was dropped, and the segments."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .arrays import Grey


def draw_inspection(grey: Grey) -> NDArray[np.uint8]:
    from .graphemes import segment
    from .ink import find_ink

    picture = np.repeat(grey[..., None] // 2 + 128, 3, axis=2)
    if ink := find_ink(grey):
        x, y = ink.contours.points.max(0) + 1
        pieces = segment(np.empty((y, x), np.uint8), ink.contours)
        shades = np.where(pieces, pieces % 2 + 1, 0).astype(np.uint8)
        shades = cv2.warpAffine(shades, ink.to_scan, grey.shape[::-1], flags=cv2.INTER_NEAREST)
        picture[shades == 1], picture[shades == 2] = (0, 0, 0), (0, 90, 220)
    return picture
