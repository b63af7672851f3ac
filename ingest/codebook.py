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
from .synthetic import draw_page

TILES = 20
ENTRIES = TILES * TILES
HANDS = 300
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
    from threadpoolctl import threadpool_limits

    rows = bitmaps.reshape(len(bitmaps), -1).astype(np.float32)
    means = KMeans(entries, init="random", n_init=1, max_iter=30, random_state=0)
    # Threads would add up the centres in a different order each time.
    with threadpool_limits(1):
        return Codebook(means.fit(rows).cluster_centers_.reshape(entries, SIDE, SIDE))


def generated_graphemes(hands: int) -> Mask:
    """Graphemes of made-up hands, varied so that they serve for more than Latin cursive."""
    random = np.random.default_rng(0)
    found = []
    for hand in range(hands):
        zoom, threshold = random.uniform(0.8, 1.5), random.uniform(90, 200)
        page = cv2.resize(draw_page(hand, 0, lines=3), None, fx=zoom, fy=zoom)
        page = page[:: random.choice([-1, 1]), :: random.choice([-1, 1])]
        mask = np.ascontiguousarray((page.T if hand % 4 == 0 else page) < threshold, np.uint8)
        found.append(graphemes(trace(mask)))
    return np.concatenate(found)


def main() -> None:
    codebook = fit_codebook(generated_graphemes(HANDS))
    Image.fromarray(draw_codebook(codebook)).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
