"""A strip of a page's writing, large enough to read, drawn from its stored ink."""

import cv2
import numpy as np

from ..ingest.arrays import Grey
from ..ingest.contours import Contours
from ..ingest.ink import SCRIPT_SIZE

WIDTH, HEIGHT = 30 * SCRIPT_SIZE, 14 * SCRIPT_SIZE


def draw_strip(contours: Contours) -> Grey:
    """The window that holds the most writing, black on white."""
    left, top = _fullest_window(contours)
    strip = np.full((HEIGHT, WIDTH), 255, np.uint8)
    # Filled together, inner contours leave their holes open.
    cv2.fillPoly(strip, contours.chains(), 0, offset=(-left, -top))
    return strip


def _fullest_window(contours: Contours) -> tuple[int, int]:
    points = contours.points
    cells, size = points // SCRIPT_SIZE, np.array([WIDTH, HEIGHT])
    counts = np.zeros(cells.max(0)[::-1] + 1, np.float32)
    np.add.at(counts, (cells[:, 1], cells[:, 0]), 1)
    # Roots favour writing that fills the window over a dense blot or stamp.
    window = WIDTH // SCRIPT_SIZE, HEIGHT // SCRIPT_SIZE
    held = cv2.blur(np.sqrt(counts), window, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    corner = SCRIPT_SIZE * np.array(cv2.minMaxLoc(held)[3])
    inside = points[((points >= corner) & (points < corner + size)).all(1)]
    left, top = (inside.min(0) + inside.max(0) + 1 - size) // 2
    return int(left), int(top)
