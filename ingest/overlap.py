"""Whether two inks hold the very same writing, as a page and a crop of it do."""

import cv2
import numpy as np

from .arrays import Floats, Grey
from .contours import Contours

_CORNERS, _PIXELS_OFF = 1500, 3.0
_LONGEST_SIDE = 4000
# Two pages in one hand give a handful. The share is so that a printed heading is not enough.
_AGREEING_CORNERS, _AGREEING_SHARE = 50, 0.1


def overlap(first: Contours, second: Contours) -> bool:
    """Many corners of the strokes must fall on each other under one shift, turn and scale."""
    (places, shapes), (others, theirs) = _corners(first), _corners(second)
    if min(len(places), len(others)) < _AGREEING_CORNERS:
        return False
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(shapes, theirs)
    if len(pairs) < _AGREEING_CORNERS:
        return False
    ends = places[[it.queryIdx for it in pairs]], others[[it.trainIdx for it in pairs]]
    _, agreeing = cv2.estimateAffinePartial2D(*ends, ransacReprojThreshold=_PIXELS_OFF)
    needed = max(_AGREEING_CORNERS, _AGREEING_SHARE * min(len(places), len(others)))
    return agreeing is not None and int(agreeing.sum()) >= needed


def _corners(contours: Contours) -> tuple[Floats, Grey]:
    picture = np.zeros(np.minimum(contours.points.max(0)[::-1] + 1, _LONGEST_SIDE), np.uint8)
    cv2.fillPoly(picture, contours.chains(), 255)
    finder = cv2.ORB.create(_CORNERS, nlevels=3)
    points, shapes = finder.detectAndCompute(cv2.GaussianBlur(picture, (0, 0), 1), None)
    return np.array([point.pt for point in points], np.float32), np.asarray(shapes)
