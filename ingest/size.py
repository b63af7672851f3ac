"""How large the writing is and how it is tilted, measured from the writing alone."""

from dataclasses import dataclass
from math import log

import numpy as np

from .arrays import Flags, Floats, Integers
from .compiling import kernel
from .contours import Contours

MAX_SKEW = np.radians(8)

DIRECTIONS = 4

_LEVEL = np.radians(0.75)
"""Less skew than this changes no feature, and is not worth turning a page for."""

_AXES = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])
_ROUGHNESS = 1
"""A contour that goes back by no more steps than this has not turned."""

_SPREAD = 0.8


@dataclass(frozen=True)
class Swings:
    """The stretches that contours travel one way before turning back, in four directions."""

    lengths: Floats
    logs: Floats
    """Of the lengths."""
    places: Integers
    """The (x, y) halfway along each."""
    directions: Integers
    """0 for up and down, 2 for left and right, and 1 and 3 for the diagonals."""
    winding: Flags
    """Whether its contour turns back more often than that of a dot, a dash or a box."""

    def where(self, chosen: Flags) -> Swings:
        return Swings(*(column.compress(chosen, axis=0) for column in vars(self).values()))

    def weights(self, size: float) -> Floats:
        """Their lengths, fading out for those far shorter or longer than `size`."""
        weights: Floats = np.exp(self.logs - (self.logs - log(size)) ** 2 * (0.5 / _SPREAD**2))
        return weights


def find_swings(contours: Contours) -> Swings:
    lengths, middles, directions, winding = _swings(contours.points, contours.starts)
    return Swings(
        lengths, np.log(lengths), contours.points.take(middles, axis=0), directions, winding
    )


def script_size(swings: Swings, guess: float) -> float:
    """The typical length of a pen stroke, in pixels.

    It is the mode of the swings on a logarithmic scale, so specks and frames do not move it.
    """
    size = guess
    for _ in range(5):
        weights = swings.weights(size)
        size = float(np.exp(weights @ swings.logs / weights.sum()))
    return size


def skew(points: Integers, size: float) -> float:
    """The angle, clockwise in radians, along which the ink falls most sharply into lines."""
    if not len(points):
        return 0.0
    angles = np.linspace(-MAX_SKEW, MAX_SKEW, 33, dtype=np.float32)
    sharpness = _line_sharpness(points.astype(np.float32), angles, size / 3, 40 * size)
    # A word or two forms no line, and is best left as it is.
    if sharpness.max() < 1.03 * sharpness[len(angles) // 2] and np.ptp(points[:, 0]) < 15 * size:
        return 0.0
    weights = np.maximum(sharpness - sharpness.max() + 0.1 * np.ptp(sharpness), 0) + 1e-9
    angle = float(np.average(angles, weights=weights))
    return angle if abs(angle) > _LEVEL else 0.0


@kernel
def _swings(points: Integers, starts: Integers) -> tuple[Floats, Integers, Integers, Flags]:
    """Each contour is followed for one lap from its rearmost point in each direction."""
    lengths = np.empty(DIRECTIONS * len(points), np.float32)
    middles = np.empty(len(lengths), np.int32)
    directions = np.empty(len(lengths), np.uint8)
    winding = np.empty(len(lengths), np.bool_)
    along = np.empty(2 * np.diff(starts).max() + 1 if len(points) else 0, np.int32)
    count, one = 0, np.uint64(1)
    for contour in range(len(starts) - 1):
        start, length = np.uint64(starts[contour]), np.uint64(starts[contour + 1] - starts[contour])
        before, longest = count, np.float32(0)
        for direction in range(DIRECTIONS):
            across, down = _AXES[direction, 0], _AXES[direction, 1]
            unit, rearmost = np.float32(0.5**0.5 if direction % 2 else 1), np.int64(2**62)
            for point in range(length):
                here = across * points[start + point, 0] + down * points[start + point, 1]
                along[point] = along[point + length] = here
                rearmost = min(rearmost, (here << 32) + np.int64(point))
            turn = extreme = at = np.uint64(rearmost & 0xFFFFFFFF)
            home, heading = at + length, 1
            furthest = np.int64(along[at])
            while at < home:
                at += one
                here = heading * along[at]
                extreme = at if here > furthest else extreme
                furthest = max(furthest, here)
                if here < furthest - _ROUGHNESS or (at == home and heading < 0):
                    middle = (turn + extreme) >> one
                    lengths[count] = np.float32(abs(along[extreme] - along[turn])) * unit
                    middles[count] = start + (middle - length if middle >= length else middle)
                    directions[count], longest = direction, max(longest, lengths[count])
                    count += 1
                    turn, extreme, heading, furthest = extreme, at, -heading, -here
        # A convex outline has two swings in each direction, besides ripples on its edge.
        turns = 0
        for swing in range(before, count):
            turns += lengths[swing] > min(longest / 5, 4)
        for swing in range(before, count):
            winding[swing] = turns > 2 * DIRECTIONS + 2
    return lengths[:count], middles[:count], directions[:count], winding[:count]


@kernel
def _line_sharpness(points: Floats, angles: Floats, band: float, column: float) -> Floats:
    """For each angle, the sum of squares of the row profiles of columns of the page."""
    reach = column * np.tan(np.abs(angles).max()) + band
    columns = int(points[:, 0].max() / column) + 1
    rows = int((points[:, 1].max() + 2 * reach) / band) + 2
    profiles = np.zeros((len(angles), columns * rows), np.float32)
    slopes = (np.tan(angles) / band).astype(np.float32)
    for point in range(len(points)):
        which = int(points[point, 0] / column)
        x, y = np.float32(points[point, 0] - which * column), (points[point, 1] + reach) / band
        for angle in range(len(angles)):
            row = np.float32(y) - slopes[angle] * x
            whole = np.uint32(row)
            share, cell = row - np.float32(whole), np.uint64(which * rows + whole)
            profiles[angle, cell] += np.float32(1) - share
            profiles[angle, cell + np.uint64(1)] += share
    return (profiles * profiles).sum(1)
