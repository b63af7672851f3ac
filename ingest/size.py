"""How large the writing is and how it is tilted, measured from the writing alone."""

from dataclasses import dataclass

import numpy as np

from .arrays import Flags, Floats, Integers
from .compiling import kernel
from .contours import Contours

MAX_SKEW = np.radians(8)

DIRECTIONS = 4

_LEVEL = np.radians(0.75)
"""Less skew than this changes no feature, and is not worth turning a page for."""

_AXES = np.array([(0, 1), (0.5**0.5, 0.5**0.5), (1, 0), (0.5**0.5, -(0.5**0.5))], np.float32)
_ROUGHNESS = 1.2
"""A contour that goes back by no more pixels than this has not turned."""

_SPREAD = 0.8


@dataclass(frozen=True)
class Swings:
    """The stretches that contours travel one way before turning back, in four directions."""

    lengths: Floats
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
        weights: Floats = self.lengths * np.exp(-0.5 * (np.log(self.lengths / size) / _SPREAD) ** 2)
        return weights


def find_swings(contours: Contours) -> Swings:
    lengths, middles, directions, winding = _swings(contours.points, contours.starts)
    return Swings(lengths, contours.points.take(middles, axis=0), directions, winding)


def script_size(swings: Swings, guess: float) -> float:
    """The typical length of a pen stroke, in pixels.

    It is the mode of the swings on a logarithmic scale, so specks and frames do not move it.
    """
    logs, size = np.log(swings.lengths), guess
    for _ in range(5):
        weights = swings.weights(size)
        size = float(np.exp(weights @ logs / weights.sum()))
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
    along = np.empty(2 * np.diff(starts).max() if len(points) else 0, np.float32)
    count = 0
    for contour in range(len(starts) - 1):
        start, length = starts[contour], starts[contour + 1] - starts[contour]
        chain, before = points[start : start + length], count
        for direction in range(DIRECTIONS):
            across, down = _AXES[direction]
            for point in range(length):
                x, y = np.float32(chain[point, 0]), np.float32(chain[point, 1])
                along[point] = along[point + length] = across * x + down * y
            turn = extreme = first = int(np.argmin(along[:length]))
            heading, furthest = np.float32(1), along[first]
            for at in range(first + 1, first + length + 1):
                here = heading * along[np.uint64(at)]
                extreme = at if here > furthest else extreme
                furthest = max(furthest, here)
                home = at == first + length and heading < 0
                if here < furthest - np.float32(_ROUGHNESS) or home:
                    lengths[count] = abs(along[extreme] - along[turn])
                    middles[count] = start + (turn + extreme) // 2 % length
                    directions[count] = direction
                    count += 1
                    turn, extreme, heading, furthest = extreme, at, -heading, -here
        # A convex outline has two swings in each direction, besides ripples on its edge.
        longest = lengths[before:count].max() if count > before else 0
        turns = np.count_nonzero(lengths[before:count] > min(longest / 5, 4))
        winding[before:count] = turns > 2 * DIRECTIONS + 2
    return lengths[:count], middles[:count], directions[:count], winding[:count]


@kernel
def _line_sharpness(points: Floats, angles: Floats, band: float, column: float) -> Floats:
    """For each angle, the sum of squares of the row profiles of columns of the page."""
    reach = column * np.tan(np.abs(angles).max()) + band
    columns = int(points[:, 0].max() / column) + 1
    profile = np.empty((columns, int((points[:, 1].max() + 2 * reach) / band) + 2), np.float32)
    sharpness = np.empty(len(angles), np.float32)
    for index, angle in enumerate(angles):
        profile[:] = 0
        slope = np.tan(angle)
        for point in range(len(points)):
            x, y = points[point, 0], points[point, 1]
            which = int(x / column)
            row = (y - slope * (x - which * column) + reach) / band
            share = row - int(row)
            profile[which, int(row)] += 1 - share
            profile[which, int(row) + 1] += share
        sharpness[index] = (profile * profile).sum()
    return sharpness
