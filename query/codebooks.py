"""Bulacu's f4 again, with codebooks that are fitted on the evaluated pages' own graphemes."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from ..ingest.arrays import Floats, Mask
from ..ingest.codebook import TILES, fit_codebook
from ..ingest.graphemes import SIDE, Codebook, emission, graphemes
from .kohonen import fit_map
from .stored import StoredPages

SAMPLE = 35_000
"""Graphemes to fit on, as in the paper."""

_GRAPHEMES_PER_ENTRY = 10


def fitted_emissions(stored: StoredPages, ids: Sequence[str]) -> dict[str, Floats]:
    """By method of clustering, a PDF for each page. There are none if graphemes are too few."""
    codebooks = _fit(_sample(stored, ids))
    found: dict[str, dict[str, Floats]] = {method: {} for method in codebooks}
    for page, contours in stored.ink(ids):
        bitmaps = graphemes(contours)
        for method, codebook in codebooks.items():
            found[method][page] = emission(bitmaps, codebook)
    return {method: np.stack([pdfs[page] for page in ids]) for method, pdfs in found.items()}


def _sample(stored: StoredPages, ids: Sequence[str]) -> Mask:
    """An equal share from each page, whatever order they are stored in."""
    drawn = {}
    for page, contours in stored.ink(ids):
        bitmaps = graphemes(contours)
        order = np.random.default_rng(zlib.crc32(page.encode())).permutation(len(bitmaps))
        drawn[page] = bitmaps[order[: math.ceil(SAMPLE / len(ids))]]
    return np.concatenate([drawn[page] for page in ids])


def _fit(bitmaps: Mask) -> dict[str, Codebook]:
    side = min(math.isqrt(len(bitmaps) // _GRAPHEMES_PER_ENTRY), TILES)
    if side < 2:
        return {}
    codebooks = {"k-means": fit_codebook(bitmaps, side * side)}
    rows = bitmaps.reshape(len(bitmaps), -1).astype(np.float32)
    for method, shape in (("Kohonen 1D", (side * side,)), ("Kohonen 2D", (side, side))):
        # The number of threads must not show in a score.
        with threadpool_limits(1):
            codebooks[method] = Codebook(fit_map(rows, shape).reshape(-1, SIDE, SIDE))
    return codebooks
