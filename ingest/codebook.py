"""The grapheme codebook that ships in the package, and the command that makes it.

    python -m samehand.ingest.codebook

It is fitted on generated pages alone, and kept as a picture of 20 x 20 tiles, dark on light.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from .arrays import Grey, Mask
from .contours import trace
from .graphemes import LEVELS, SIDE, Codebook, graphemes

TILES = 20
ENTRIES = TILES * TILES
PICTURE = Path(__file__).with_name("codebook.png")


@cache
def default_codebook() -> Codebook:
    with Image.open(PICTURE) as picture:
        tiles = np.asarray(picture).reshape(TILES, SIDE, TILES, SIDE).swapaxes(1, 2)
    return Codebook(1 - tiles.reshape(ENTRIES, SIDE, SIDE) / 255)


def draw_codebook(codebook: Codebook) -> Grey:
    tiles = (255 - codebook.levels * (255 // LEVELS)).reshape(TILES, TILES, SIDE, SIDE)
    return tiles.swapaxes(1, 2).reshape(TILES * SIDE, TILES * SIDE).astype(np.uint8)


def fit_codebook(bitmaps: Mask, entries: int = ENTRIES) -> Codebook:
    """Cluster graphemes by k-means. There must be at least as many as `entries`."""
    # scikit-learn takes longer to import than a search takes.
    from sklearn.cluster import KMeans

    rows = bitmaps.reshape(len(bitmaps), -1).astype(np.float32)
    centres = KMeans(entries, init="random", n_init=1, max_iter=30, random_state=0).fit(rows)
    return Codebook(centres.cluster_centers_.reshape(entries, SIDE, SIDE))


def generated_graphemes(hands: int) -> Mask:
    from .synthetic import draw_page

    found = []
    for hand in range(hands):
        page = draw_page(hand, 0, lines=3)
        mask = np.asarray(
            cv2.threshold(page, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1], np.uint8
        )
        found.append(graphemes(mask, trace(mask)))
    return np.concatenate(found)


if __name__ == "__main__":
    Image.fromarray(draw_codebook(fit_codebook(generated_graphemes(100)))).save(
        PICTURE, optimize=True
    )
