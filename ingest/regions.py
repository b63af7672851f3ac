"""Limiting a scan to the writing that a PAGE XML or ALTO file beside it marks."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Grey, Mask
from .errors import UnreadableScan
from .markup import MarkedPage, Regions

_ASPECT_TOLERANCE = 0.03
_MASK_SIDE = 800
_COARSE = np.s_[::4, ::4]
_PAPER_WINDOW = 11
_FAINTEST_GRAIN = 3
_GRAIN_TILE = 256
_LONGEST_OUTLINES = 20_000
"""Together, in lengths of the page."""

# How far the writing may reach beyond its outline, as shares of the page's longer side.
_REGION_REACH = 0.006
_LINE_REACH = 0.015, 0.03


def region_names(image: str) -> list[str]:
    """Where the region file of an image may be, in order of preference."""
    folder, slash, name = image.rpartition("/")
    folder += slash
    stem = name.rpartition(".")[0] or name
    places = f"page/{stem}", stem, name, f"alto/{stem}"
    return [f"{folder}{place}.xml" for place in places]


def limit(grey: Grey, regions: Regions, page: int) -> Grey:
    """The page, counted from 1, with bare paper in place of all but its writing.

    A page on which the file marks no text is returned as it is.
    """
    marked = regions.pages.get(page)
    if marked is None:
        return grey
    step = -(-max(grey.shape) // _MASK_SIDE)
    sample = np.ascontiguousarray(grey[step // 2 :: step, step // 2 :: step])
    if not sample.size:
        return grey
    kept = _writing(marked, sample.shape, _scale(marked, grey.shape) / step)
    size = grey.shape[::-1]
    paper = _paper(sample, kept)
    limited = cast(Grey, cv2.resize(paper, size))
    _roughen(limited, _grain(sample, paper, kept))
    # Fading, so that where the paper was guessed a little wrongly there is no edge.
    share = cv2.resize(cv2.blur(kept * np.uint8(255), (3, 3)), size)
    cv2.multiply(limited, cv2.bitwise_not(share), limited, 1 / 255)
    return cast(Grey, cv2.add(limited, cv2.multiply(grey, share, share, 1 / 255), limited))


def _scale(marked: MarkedPage, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """From the file's units to pixels, across and down."""
    size = np.array(shape[::-1], np.float64)
    width, height = marked.size or size
    scale = size / (width, height)
    is_alike = abs(np.log(scale[0] / scale[1])) < _ASPECT_TOLERANCE
    points = np.concatenate(marked.blocks + marked.lines + marked.excluded) / (width, height)
    if not is_alike:
        cause = f"it describes a page of {width:g} x {height:g}, and this one is"
    elif (np.abs(points - 0.5) > 0.6).any(1).mean() > 0.25:
        cause = "its regions lie outside this one, which is"
    else:
        return scale
    raise UnreadableScan(
        f"the region file is for another picture: {cause} {shape[1]} x {shape[0]} pixels. "
        "Was the scan cropped or turned since? Export the file again, or remove it."
    )


def _writing(marked: MarkedPage, shape: tuple[int, ...], scale: NDArray[np.float64]) -> Mask:
    mask, side = np.zeros(shape, np.uint8), max(shape)

    outlines = marked.blocks + marked.lines + marked.excluded
    if sum(cv2.arcLength(o, True) for o in outlines) * scale[0] > _LONGEST_OUTLINES * side:
        raise UnreadableScan(
            f"the region file's outlines are over {_LONGEST_OUTLINES:,} times as long as the page. "
            "Export it again, or remove it."
        )

    def paint(outline: Floats, value: int, reach: float = 0) -> None:
        points = [np.rint(outline * scale).clip(-side, 2 * side).astype(np.int32)]
        cv2.fillPoly(mask, points, value)
        cv2.polylines(mask, points, True, value, 1 + 2 * round(reach))

    for block in marked.blocks:
        paint(block, 1, _REGION_REACH * side)
    for line in marked.lines:
        paint(line, 1, _reach((line * scale / side).astype(np.float32)) * side)
    for other in marked.excluded:
        paint(other, 0, 1)
    # Writing that runs through a stamp is still writing.
    for line in marked.lines:
        paint(line, 1)
    return mask


def _reach(line: Floats) -> float:
    """An outline may hug the small letters, whose ascenders rise by more than its thickness."""
    thickness = 2 * cv2.contourArea(line) / max(cv2.arcLength(line, True), 1e-9)
    return float(np.clip(2 * thickness, *_LINE_REACH)) if thickness > 1e-4 else _LINE_REACH[1]


def _paper(sample: Grey, kept: Mask) -> Grey:
    """The paper under the writing, carried on outwards. A median serves negatives too."""
    paper = cv2.medianBlur(np.ascontiguousarray(sample[_COARSE]), _PAPER_WINDOW)
    known = kept[_COARSE].astype(np.float32)
    if not known.any():
        return np.full_like(paper, np.median(paper))
    return cast(Grey, cv2.convertScaleAbs(_spread(paper * known, known)))


def _spread(weighted: Floats, weights: Floats) -> Floats:
    """Values where their weight is 1, and elsewhere the mean of ever wider surroundings."""
    if weights.size == 1:
        return weighted / weights
    wider = _spread(*(cast(Floats, cv2.pyrDown(part)) for part in (weighted, weights)))
    return cast(Floats, weighted + (1 - weights) * cv2.resize(wider, weights.shape[::-1]))


def _grain(sample: Grey, paper: Grey, kept: Mask) -> float:
    """The paper's standard deviation, from the side on which there is no ink."""
    inside = kept[_COARSE] > 0
    if not inside.any():
        return 0
    relief = sample[_COARSE][inside] - paper[inside].astype(np.float32)
    return float(np.diff(np.percentile(relief, [16, 50, 84])).min())


def _roughen(paper: Grey, grain: float) -> None:
    """Ink is told from grain by the whole page's statistics, which smooth paper would falsify."""
    if grain < _FAINTEST_GRAIN:
        return
    noise = np.random.default_rng(0).standard_normal((_GRAIN_TILE, _GRAIN_TILE), np.float32)
    tile = cv2.GaussianBlur(noise, (3, 3), 0)
    tile = np.rint(tile * (grain / tile.std())).astype(np.int16)
    strip = np.tile(tile, (1, paper.shape[1] // _GRAIN_TILE + 1))[:, : paper.shape[1]]
    for top in range(0, len(paper), _GRAIN_TILE):
        rows = paper[top : top + _GRAIN_TILE]
        cv2.add(rows, strip[: len(rows)], rows, dtype=cv2.CV_8U)
