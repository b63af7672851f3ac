"""A strip of a page's writing, large enough to read, drawn from its stored ink."""

import cv2
import numpy as np

from ..ingest.arrays import Grey
from ..ingest.contours import Contours
from ..ingest.ink import SCRIPT_SIZE

WIDTH, HEIGHT = 30 * SCRIPT_SIZE, 14 * SCRIPT_SIZE
_LEEWAY = 2 * SCRIPT_SIZE

type Window = tuple[int, int, int, int]
"""Left, top, width and height, in the ink's pixels."""


def draw_strip(contours: Contours) -> Grey:
    """The window that holds the most writing, black on white."""
    return draw_window(contours, fullest_window(contours, WIDTH, HEIGHT))


def draw_window(contours: Contours, window: Window) -> Grey:
    left, top, width, height = window
    strip = np.full((height, width), 255, np.uint8)
    # Filled together, inner contours leave their holes open.
    cv2.fillPoly(strip, contours.chains(), 0, offset=(-left, -top))
    return strip


def between_lines(contours: Contours, window: Window) -> Window:
    """Moved up or down by a little, to where its edges cut the fewest strokes."""
    left, top, width, height = window
    x, y = contours.points.T
    rows = y[(x >= left) & (x < left + width)] - (top - _LEEWAY)
    rows = rows[(rows >= 0) & (rows < height + 2 * _LEEWAY)]
    counts = np.bincount(rows, minlength=height + 2 * _LEEWAY)
    crossed = np.convolve(counts, np.hanning(SCRIPT_SIZE), "same")
    shifts = np.arange(SCRIPT_SIZE // 2, 2 * _LEEWAY - SCRIPT_SIZE // 2)
    cuts = crossed[shifts] + crossed[shifts + height] + np.abs(shifts - _LEEWAY)
    return left, top - _LEEWAY + int(shifts[cuts.argmin()]), width, height


def fullest_window(contours: Contours, width: int, height: int) -> Window:
    x, y = np.ascontiguousarray(contours.points.T)
    columns, rows = (int(along.max()) // SCRIPT_SIZE + 1 for along in (x, y))
    counts = np.bincount(y // SCRIPT_SIZE * columns + x // SCRIPT_SIZE, minlength=rows * columns)
    # Roots favour writing that fills the window over a dense blot or stamp.
    roots = np.sqrt(counts.reshape(rows, columns), dtype=np.float32)
    window = width // SCRIPT_SIZE, height // SCRIPT_SIZE
    held = cv2.blur(roots, window, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    left, top = (SCRIPT_SIZE * cell for cell in cv2.minMaxLoc(held)[3])
    inside = (x >= left) & (x < left + width) & (y >= top) & (y < top + height)
    left, top = (
        int(along.min() + along.max() + 1 - extent) // 2
        for along, extent in ((x[inside], width), (y[inside], height))
    )
    return left, top, width, height
