"""Where on a page the writing is, as against stamps, small print, flourishes and debris.

The page is divided into cells about one script size wide, and each is compared with the page's
typical writing. No rule knows what any script looks like.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Flags, Floats, Integers, Mask
from .compiling import kernel
from .contours import Contours
from .medians import weighted_median
from .size import DIRECTIONS, Swings, find_swings, script_size

# Limits on a cell, as multiples of the page's typical writing.
_SMALLEST = 0.5
_SPARSEST = 0.15
_BLACKEST = 2.0
_BOLDEST = 1.5

# Below these the page is blank. A word of three letters has more swings than this.
_FEWEST_SWINGS = 15
_LEAST_WINDING = 0.08
_CLEAR_STRENGTH, _CLEAR_SIZE = 90, 13

_RUNNING_TOGETHER = 1.75
"""Strokes at the limit of resolution merge, and seem longer by so many pixels."""

_SMALLEST_BLOT = 9
_NARROWEST_CELL = 6
_SIZE_BINS = 20
"""For each factor of e."""

_SIZE_BELL = np.exp(-0.5 * (np.linspace(-1, 1, 2 * _SIZE_BINS + 1) / 0.2) ** 2)


@dataclass(frozen=True)
class Region:
    """Some of the square cells into which a picture is divided."""

    cells: Mask
    side: int

    def holds(self, x: Integers, y: Integers) -> Flags:
        return _held(np.ascontiguousarray(x), np.ascontiguousarray(y), self.cells, self.side)

    def holds_runs(self, runs: Integers) -> Flags:
        return self.holds(runs[:, 1] + runs[:, 2] >> 1, runs[:, 0])

    def grown(self) -> Region:
        return Region(_grown(self.cells), self.side)


@dataclass(frozen=True)
class Writing:
    region: Region
    size: float


def find_writing(
    runs: Integers, contours: Contours, shape: tuple[int, ...], ink_strength: float
) -> Writing | None:
    """None where nothing winds about as a pen does."""
    swings = find_swings(contours)
    if np.count_nonzero(swings.winding) < _FEWEST_SWINGS:
        return None
    size = float(np.exp(swings.logs.mean(where=swings.winding))) * 1.5
    for _ in range(2):
        side = max(round(size), _NARROWEST_CELL)
        density, log_sizes = _texture(swings, size, shape, side)
        size = _commonest_size(density, log_sizes)
    typical = density * (np.abs(log_sizes - np.log(size)) < 0.25)
    # A word with no ascender is small too, but only print and patterns stay so over a stretch.
    least = np.log(_SMALLEST * size + _RUNNING_TOGETHER)
    small = ((log_sizes < least) & (density > 0)).view(np.uint8)
    small = cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((3, 5), np.uint8))
    dense = density > _SPARSEST * weighted_median(density, typical)
    cells = dense & (small == 0) & (_grown(_heavy(runs, contours, side, typical)) == 0)
    region = Region(cells.view(np.uint8), side)
    swings = swings.where(region.holds(*swings.places.T))
    if not _is_writing(swings, size, ink_strength):
        return None
    return Writing(region, script_size(swings, size))


def _is_writing(swings: Swings, size: float, ink_strength: float) -> bool:
    """Faint, tiny or crumbled marks may be foxing or a frayed edge, so it takes more of them."""
    strokes = swings.lengths > size / 3
    winding = np.count_nonzero(strokes & swings.winding)
    share = winding / max(int(strokes.sum()), 1)
    clarity = min(ink_strength / _CLEAR_STRENGTH, 1) * min(size / _CLEAR_SIZE, 1)
    return bool(share > _LEAST_WINDING and winding * share * clarity**2 >= _FEWEST_SWINGS)


def _blank_cells(layers: int, shape: tuple[int, ...], side: int) -> Floats:
    return np.zeros((layers, *(length // side + 1 for length in shape)), np.float32)


def _spread(sums: Floats, across: float, down: float) -> Floats:
    size = 2 * round(2 * across) + 1, 2 * round(2 * down) + 1
    return np.asarray(cv2.GaussianBlur(sums, size, across, None, down, cv2.BORDER_CONSTANT))


def _texture(
    swings: Swings, size: float, shape: tuple[int, ...], side: int
) -> tuple[Floats, Floats]:
    """How much writing there is about each cell, and the logarithm of its size.

    A pen goes every way, and a line or an edge does not: the poorest direction counts.
    """
    sums = _blank_cells(DIRECTIONS + 1, shape, side)
    _add_swings(swings.places, swings.directions, swings.weights(size), swings.logs, side, sums)
    *ways, logs = (_spread(layer, 1.6, 1.0) for layer in sums)
    return np.minimum.reduce(ways), logs / (sum(ways) + 1e-9)


def _commonest_size(density: Floats, log_sizes: Floats) -> float:
    """The size that covers the most paper, so a few lines outweigh many words of small print."""
    bins = (log_sizes.ravel() * _SIZE_BINS).astype(np.intp)
    votes = np.bincount(bins, (density * np.exp(log_sizes)).ravel())
    smooth = np.convolve(votes, _SIZE_BELL)[_SIZE_BINS:]
    return float(np.exp((smooth.argmax() + 0.5) / _SIZE_BINS))


def _heavy(runs: Integers, contours: Contours, side: int, typical: Floats) -> Mask:
    """Cells far blacker or bolder than the writing: seals, blots, decoration and bold type."""
    sums = np.zeros((2, *typical.shape), np.float32)
    _add_ink(runs, contours.points, side, sums)
    areas, edges = (_spread(layer, 0.9, 0.9) for layer in sums)
    pens = areas / (edges + 1e-3)
    area, pen = weighted_median(areas, typical), weighted_median(pens, typical)
    heavy: Flags = (areas > _BLACKEST * area) | ((pens > _BOLDEST * pen) & (areas > area / 2))
    # A crowded letter is heavy too, but over few cells.
    blots = np.asarray(cv2.connectedComponents(heavy.view(np.uint8))[1], np.int32)
    heavy &= (np.bincount(blots.ravel()) >= _SMALLEST_BLOT)[blots]
    return heavy.view(np.uint8)


def _grown(cells: Mask) -> Mask:
    return np.asarray(cv2.dilate(cells, np.ones((3, 3), np.uint8)))


@kernel
def _cell(place: int, side: int) -> np.uint32:
    """The compiler takes the division out of loops."""
    return np.uint32((np.float32(place) + np.float32(0.5)) * np.float32(1 / side))


@kernel
def _held(x: Integers, y: Integers, cells: Mask, side: int) -> Flags:
    held = np.empty(len(x), np.bool_)
    for place in range(len(x)):
        held[place] = cells[_cell(y[place], side), _cell(x[place], side)]
    return held


@kernel
def _add_swings(
    places: Integers, directions: Integers, weights: Floats, logs: Floats, side: int, sums: Floats
) -> None:
    """Their weights by direction, and in the last layer their weighted logarithms."""
    for swing in range(len(places)):
        row, column = _cell(places[swing, 1], side), _cell(places[swing, 0], side)
        sums[directions[swing], row, column] += weights[swing]
        sums[len(sums) - 1, row, column] += weights[swing] * logs[swing]


@kernel
def _add_ink(runs: Integers, points: Integers, side: int, sums: Floats) -> None:
    """The pixels of ink, and a share of those on its edge."""
    for run in range(len(runs)):
        y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        sums[0, _cell(y, side), _cell(start + stop >> 1, side)] += stop - start
    for point in range(0, len(points), 3):
        sums[1, _cell(points[point, 1], side), _cell(points[point, 0], side)] += 1
