"""What is drawn over and beside two pages to show why they match, on the web page and in reports.

All places are in the ink's pixels, and `Outline.to_scan` takes them to the scan's.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from ..ingest.ink import SCRIPT_SIZE
from ..query.boxes import Box
from ..query.evidence import Marks, evidence
from ..query.search import Searcher
from ..query.strips import Window
from .darkroom import Darkroom
from .folios import Folio, Writing
from .pictures import Pyramid, Shows, embedded
from .plots import Plot, plots_of

_SHAPE = 5 * SCRIPT_SIZE, 7 * SCRIPT_SIZE // 2
_CELL = SCRIPT_SIZE // 4
_BLUR_CELLS = 2.5
# Blue, green, red. Amber and blue stay apart for the colour-blind.
_FOR, _AGAINST = (0, 185, 255), (245, 150, 50)
# Full colour is this far above the pages' cosine, so a weaker match is paler as a whole.
_HEADROOM = 0.55


@dataclass(frozen=True)
class Outline:
    path: str
    """The ink, as SVG path data."""
    to_scan: list[float]
    """The six numbers of an SVG matrix."""
    bounds: Window


@dataclass(frozen=True)
class Drawn:
    picture: str
    window: Window


@dataclass(frozen=True)
class Reasons:
    """Each pair is of the first page and the second."""

    plots: tuple[Plot, Plot]
    shows: tuple[Shows, ...] = ()
    cosine: float | None = None
    glows: tuple[Drawn, ...] = ()
    """Where the evidence lies."""
    shapes: tuple[tuple[Drawn, ...], ...] = ()


def outline_of(writing: Writing) -> Outline:
    parts = []
    for chain in writing.contours.chains():
        corners = cv2.approxPolyDP(chain, 0.7, True)[:, 0]
        steps = " ".join(map(str, np.diff(corners, axis=0).ravel().tolist()))
        parts.append(f"M{corners[0, 0]} {corners[0, 1]}l{steps or '0 0'}z")
    # SVG counts from a pixel's corner, and the ink from its middle.
    matrix = writing.to_scan + np.array([0, 0, 0.5])
    (left, top), (right, bottom) = writing.contours.points.min(0), writing.contours.points.max(0)
    bounds = int(left), int(top), int(right - left + 1), int(bottom - top + 1)
    return Outline("".join(parts), matrix.T.ravel().round(5).tolist(), bounds)


def reasons_for(
    darkroom: Darkroom, a: Folio, b: Folio, box: Box | None, searcher: Searcher | None
) -> Reasons:
    """The box is on the first page. Without a fitted searcher, there are only the plots."""
    writings = darkroom.written(a, box), darkroom.written(b)
    plots = plots_of([writing.contours for writing in writings])
    if not (searcher and searcher.model):
        return Reasons(plots)
    model, form = searcher.model.load(), searcher.state.index.form
    with ThreadPoolExecutor(2) as threads:
        decoding = threads.map(darkroom.pyramid, (a, b))
        found = evidence(model, form, writings[0].contours, writings[1].contours)
        pyramids = list(decoding)
    glows = tuple(_glow(marks, found.cosine) for marks in found.marks)
    shapes = tuple(
        tuple(map(_shape, writings, pyramids, pair.tolist(), strict=True)) for pair in found.shapes
    )
    return Reasons(plots, tuple(each.shows for each in pyramids), found.cosine, glows, shapes)


def _shape(writing: Writing, pyramid: Pyramid, middle: list[int]) -> Drawn:
    window = middle[0] - _SHAPE[0] // 2, middle[1] - _SHAPE[1] // 2, *_SHAPE
    return Drawn(pyramid.window(writing, window, zoom=2).embedded, window)


def _glow(marks: Marks, cosine: float) -> Drawn:
    """Its strength is the cosine that the page would have if all its writing were like that."""
    rim = int(3 * _BLUR_CELLS)
    cells = marks.places // _CELL + rim
    width, height = cells.max(0, initial=0) + rim + 1
    sums = np.zeros((height, width, 2), np.float32)
    votes = np.column_stack([marks.parts * len(cells), np.ones(len(cells))])
    np.add.at(sums, (cells[:, 1], cells[:, 0]), votes)
    parts, counts = np.moveaxis(cv2.GaussianBlur(sums, (0, 0), _BLUR_CELLS), 2, 0)
    # Where writing is thin, a patch or two must not pass for much.
    usual = float(np.median(counts[cells[:, 1], cells[:, 0]])) if len(cells) else 1
    level = parts / np.maximum(counts, usual) / (max(cosine, 0) + _HEADROOM)
    colours = np.where(level[..., None] >= 0, _FOR, _AGAINST)
    opacity = 190 * np.abs(level).clip(0, 1) ** 1.6
    png = cv2.imencode(".png", np.dstack([colours, opacity]).astype(np.uint8))[1].tobytes()
    window = -rim * _CELL, -rim * _CELL, int(width) * _CELL, int(height) * _CELL
    return Drawn(embedded(png, "png"), window)
