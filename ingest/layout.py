"""Where on a page the writing is, as against stamps, small print, flourishes and debris.

The page is divided into cells about one script size wide, and each is compared with the page's
typical writing. No rule knows what any script looks like.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Flags, Floats, Integers, Mask, weighted_median
from .compiling import kernel
from .contours import Contours
from .size import DIRECTIONS, Swings, find_swings, script_size

# Limits on a cell, as multiples of the page's typical writing.
_SMALLEST = 0.55
_SPARSEST = 0.15
_BLACKEST = 2.0
_BOLDEST = 1.5

# Below these the page is blank. A word of three letters has more swings than this.
_FEWEST_SWINGS = 15
_LEAST_WINDING = 0.08
_CLEAR_STRENGTH, _CLEAR_SIZE = 90, 13

_SMALLEST_BLOT = 9
_NARROWEST_CELL = 6
_SIZE_BINS = 20
"""For each factor of e."""


@dataclass(frozen=True)
class Region:
    """Some of the square cells into which a picture is divided."""

    cells: Mask
    side: int

    def holds(self, x: Integers, y: Integers) -> Flags:
        cells = y // self.side * self.cells.shape[1] + x // self.side
        return np.asarray(self.cells.take(cells), np.bool_)

    def holds_runs(self, runs: Integers) -> Flags:
        return self.holds((runs[:, 1] + runs[:, 2]) // 2, runs[:, 0])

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
    size = float(np.exp(np.log(swings.lengths[swings.winding]).mean())) * 1.5
    for _ in range(2):
        grid = _Grid(shape, max(round(size), _NARROWEST_CELL))
        density, log_sizes = _texture(swings, size, grid)
        size = _commonest_size(density, log_sizes)
    typical = density * (np.abs(log_sizes - np.log(size)) < 0.25)
    # A word with no ascender is small too, but only print and patterns stay so over a stretch.
    small = ((log_sizes < np.log(_SMALLEST * size)) & (density > 0)).view(np.uint8)
    small = cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((3, 5), np.uint8))
    dense = density > _SPARSEST * weighted_median(density, typical)
    cells = dense & (small == 0) & (_grown(_heavy(runs, contours, grid, typical)) == 0)
    region = Region(cells.view(np.uint8), grid.side)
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


@dataclass(frozen=True)
class _Grid:
    shape: tuple[int, ...]
    side: int

    def sums(self, x: Integers, y: Integers, values: Floats, spread: tuple[float, float]) -> Floats:
        """The values at places, added up by cell and spread by so many cells across and down."""
        sums = np.zeros([length // self.side + 1 for length in self.shape], np.float32)
        _add_by_cell(x, y, values, self.side, sums)
        size = 2 * round(2 * spread[0]) + 1, 2 * round(2 * spread[1]) + 1
        return np.asarray(
            cv2.GaussianBlur(sums, size, spread[0], None, spread[1], cv2.BORDER_CONSTANT)
        )


def _texture(swings: Swings, size: float, grid: _Grid) -> tuple[Floats, Floats]:
    """How much writing there is about each cell, and the logarithm of its size.

    A pen goes every way, and a line or an edge does not: the poorest direction counts.
    """
    (x, y), weights, spread = swings.places.T, swings.weights(size), (1.6, 1.0)
    ways = [grid.sums(x, y, weights * (swings.directions == d), spread) for d in range(DIRECTIONS)]
    log_sizes = grid.sums(x, y, weights * np.log(swings.lengths), spread) / (sum(ways) + 1e-9)
    return np.minimum.reduce(ways), log_sizes


def _commonest_size(density: Floats, log_sizes: Floats) -> float:
    """The size that covers the most paper, so a few lines outweigh many words of small print."""
    bins = (log_sizes.ravel() * _SIZE_BINS).astype(np.intp)
    votes = np.bincount(bins, (density * np.exp(log_sizes)).ravel())
    distances = np.subtract.outer(*2 * [np.arange(len(votes))]) / _SIZE_BINS
    return float(
        np.exp(((np.exp(-0.5 * (distances / 0.2) ** 2) @ votes).argmax() + 0.5) / _SIZE_BINS)
    )


def _heavy(runs: Integers, contours: Contours, grid: _Grid, typical: Floats) -> Mask:
    """Cells far blacker or bolder than the writing: seals, blots, decoration and bold type."""
    spread, edge = (0.9, 0.9), contours.points[::3]
    lengths = (runs[:, 2] - runs[:, 1]).astype(np.float32)
    areas = grid.sums((runs[:, 1] + runs[:, 2]) // 2, runs[:, 0], lengths, spread)
    edges = grid.sums(edge[:, 0], edge[:, 1], np.ones(len(edge), np.float32), spread)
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
def _add_by_cell(x: Integers, y: Integers, values: Floats, side: int, sums: Floats) -> None:
    width = np.uint32(side)
    for place in range(len(values)):
        sums[np.uint32(y[place]) // width, np.uint32(x[place]) // width] += values[place]
