"""A page's handwriting, cleaned and brought to one script size: all that later steps read."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Grey, Halved
from .canvas import BLOCK, drawn, smoothed
from .contours import Contours, trace_runs
from .darkness import EDGE, darken, grain, relief_of
from .layout import Region
from .marks import find_marks
from .packing import MAX_AREA, MAX_SIDE, pack, unpack
from .pen import level_for_pen
from .ruling import SHORTEST_LINE, erase_ruling
from .runs import find_runs
from .survey import SMALLEST_SCRIPT, Pyramid, Survey, survey

__all__ = ["INK_VERSION", "SCRIPT_SIZE", "Ink", "find_ink", "pack", "unpack"]

INK_VERSION = 1
SCRIPT_SIZE = 24

_FAINTEST_EDGE = 0.28
"""As a share of the ink's strength. It parts the writing from what shows through behind it."""

_SMALLEST_MARK = 12
_CELL = SCRIPT_SIZE // 2

type _Affine = NDArray[np.float64]
"""A 3 x 3 map between the centres of two pictures' pixels."""


@dataclass(frozen=True)
class Ink:
    contours: Contours
    to_scan: Floats
    """The 2 x 3 affine map from these pixels to the scan's."""


def find_ink(grey: Grey | Halved) -> Ink | None:
    """None where the page holds no writing."""
    if min(grey.shape) < SMALLEST_SCRIPT:
        return None
    scan = Pyramid(grey)
    found = survey(scan)
    if found is None:
        return None
    from_cells = _enlarging(2**found.level * found.writing.region.side)
    to_canvas, shape = _frame(found, from_cells)
    darken(dark := _draw(scan, to_canvas, shape))
    paper, noise = grain(dark)
    relief = relief_of(dark, paper, max(noise, _FAINTEST_EDGE * found.ink_strength))
    erase_ruling(relief, EDGE)
    _clear_beyond_scan(relief, to_canvas, grey.shape)

    region = found.writing.region
    core, near = (
        _moved(part, to_canvas @ from_cells, dark.shape) for part in (region, region.grown())
    )
    runs = find_runs(relief, level_for_pen(relief, core))
    # A mark is kept if it lies mostly in the writing, and only as far as it stays near it.
    runs = runs.compress(near.holds_runs(runs), axis=0)
    marks = find_marks(runs, dark, paper, _SMALLEST_MARK)
    kept = marks.solid & (np.bincount(marks.of_run, core.holds_runs(runs) - 0.5) > 0)
    contours = trace_runs(runs.compress(kept[marks.of_run], axis=0))
    if not len(contours.points):
        return None
    return Ink(contours, np.linalg.inv(to_canvas)[:2].astype(np.float32))


def _frame(found: Survey, from_cells: _Affine) -> tuple[_Affine, tuple[int, int]]:
    """The map from the scan to a canvas that holds the writing upright, and the canvas's shape."""
    zoom = SCRIPT_SIZE / (found.writing.size * 2**found.level)
    cos, sin = zoom * np.cos(found.skew), zoom * np.sin(found.skew)
    to_canvas = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    rows, columns = np.nonzero(found.writing.region.cells)
    centres = (to_canvas @ from_cells)[:2] @ np.stack([columns, rows, np.ones_like(rows)])
    # Ruling is known by its length, so even one word needs a long stretch of paper around it.
    margin = np.maximum(
        2 * zoom * from_cells[0, 0], 0.6 * SHORTEST_LINE - np.ptp(centres, axis=1) / 2
    )
    low, high = centres.min(1) - margin, centres.max(1) + margin
    extent = np.minimum(high - low, MAX_SIDE)
    extent[0] = np.ceil(extent[0] / BLOCK) * BLOCK
    extent *= min(1, (MAX_AREA / extent.prod()) ** 0.5)
    extent[0] -= int(extent[0]) % BLOCK
    # A canvas that cannot hold it all is put where there is writing.
    middle = centres[:, centres.shape[1] // 2]
    to_canvas[:2, 2] = -np.maximum(np.minimum(middle - extent / 2, high - extent), low)
    return to_canvas, (int(extent[1]), int(extent[0]))


def _draw(scan: Pyramid, to_canvas: _Affine, shape: tuple[int, int]) -> Grey:
    zoom = float(np.hypot(*to_canvas[0, :2]))
    level = max(0, int(np.ceil(np.log2(0.58 / zoom))))
    return smoothed(drawn(scan[level], np.linalg.inv(to_canvas @ _enlarging(2**level)), shape))


def _clear_beyond_scan(relief: Grey, to_canvas: _Affine, shape: tuple[int, ...]) -> None:
    """Drawing repeats the scan's rim outwards, which suits paper but makes streaks of strokes."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    rim = (corners * shape[::-1] - 0.5) @ to_canvas[:2, :2].T + to_canvas[:2, 2]
    outer = rim + (2 * corners - 1) * 4 * SCRIPT_SIZE
    for side in range(4):
        band = np.array([rim[side - 1], rim[side], outer[side], outer[side - 1]])
        cv2.fillConvexPoly(relief, np.rint(band).astype(np.int32), 0)


def _moved(region: Region, cells_to_canvas: _Affine, shape: tuple[int, ...]) -> Region:
    warp = (_enlarging(1 / _CELL) @ cells_to_canvas)[:2]
    size = shape[1] // _CELL + 1, shape[0] // _CELL + 1
    return Region(np.asarray(cv2.warpAffine(region.cells, warp, size)), _CELL)


def _enlarging(factor: float) -> _Affine:
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
