"""How large the writing is and how it is tilted, measured from the writing alone."""

import numpy as np

from .arrays import Floats, Integers, kernel
from .contours import Contours

MAX_SKEW = np.radians(8)

_SMALLEST_SWING = 3
_SWING_SPREAD = 0.8


def swings(contours: Contours, least: float) -> tuple[Floats, Integers]:
    """The heights that contours climb or fall between turning points, and the point halfway.

    A reversal of less than `least` pixels is roughness, not a turning point.
    """
    return _swings(contours.points, contours.starts, max(least, _SMALLEST_SWING - 1))


def script_size(contours: Contours) -> float | None:
    """The typical height of a pen stroke, in pixels, or None where there are no strokes.

    It is the mode of the swings on a logarithmic scale, so specks and frames do not move it.
    """
    heights, _ = swings(contours, 0)
    if len(heights) == 0:
        return None
    logs = np.log(heights)
    centre = float(np.average(logs, weights=np.sqrt(heights)))
    for _ in range(2):
        heights, _ = swings(contours, 0.15 * np.exp(centre))
        logs = np.log(heights)
        for _ in range(6):
            weights = heights * np.exp(-0.5 * ((logs - centre) / _SWING_SPREAD) ** 2)
            centre = float(np.average(logs, weights=weights))
    return float(np.exp(centre))


def skew(contours: Contours, size: float) -> float:
    """The angle, clockwise in radians, along which the ink falls most sharply into lines."""
    points = contours.points[:: max(1, len(contours.points) // 8000)].astype(np.float32)
    angles = np.linspace(-MAX_SKEW, MAX_SKEW, 49)
    sharpness = _line_sharpness(points, angles, size / 3, 40 * size)
    # A word or two forms no line, and is best left as it is.
    if sharpness.max() < 1.03 * sharpness[len(angles) // 2] and np.ptp(points[:, 0]) < 15 * size:
        return 0.0
    weights = np.maximum(sharpness - sharpness.max() + 0.1 * np.ptp(sharpness), 0) + 1e-9
    return float(np.average(angles, weights=weights))


@kernel
def _swings(points: Integers, starts: Integers, least: float) -> tuple[Floats, Integers]:
    heights = np.empty(len(points) // 2 + 1, np.float32)
    middles = np.empty(len(heights), np.int64)
    count = 0
    for contour in range(len(starts) - 1):
        start, length = starts[contour], starts[contour + 1] - starts[contour]
        rows = points[start : start + length, 1]
        top = int(np.argmin(rows))
        turn = extreme = top
        heading = 1
        for step in range(1, length + 1):
            at = top + step - (length if top + step >= length else 0)
            gain = heading * (rows[at] - rows[extreme])
            if gain > 0:
                extreme = at
            elif gain < -least:
                heights[count] = abs(rows[extreme] - rows[turn])
                middles[count] = start + (turn + (extreme - turn) % length // 2) % length
                count += 1
                turn, extreme, heading = extreme, at, -heading
        if heading < 0:
            heights[count] = rows[turn] - rows[top]
            middles[count] = start + (turn + (top - turn) % length // 2) % length
            count += 1
    return heights[:count], middles[:count]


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
