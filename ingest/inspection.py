"""A picture of what was kept of a page as handwriting, what was dropped, and the segments."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base

from .arrays import Flags, Grey, Integers
from .darkness import darken, grain
from .errors import SamehandError
from .graphemes import segment
from .ink import SCRIPT_SIZE, Ink, find_ink
from .survey import Pyramid

SEGMENT_COLOURS = np.array([(0, 0, 0), (0, 100, 220), (0, 150, 110), (130, 70, 200)], np.uint8)
DROPPED_COLOUR = (240, 110, 60)

_MOST_PIXELS = 16_000_000
_NARROWEST = 640
_MAKER = "samehand inspect"

_Colours = NDArray[np.uint8]


def save_inspection(picture: _Colours, out: Path) -> None:
    """It replaces no file but an earlier one of its kind, so that a slip cannot destroy a scan."""
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise SamehandError(f"{out}: the picture's name must end in .png or .jpg.")
    if out.exists() and out.stat().st_size and not _is_inspection(out):
        raise SamehandError(
            f"{out} exists, and may be a scan. Choose another name for the picture."
        )
    (tags := Image.Exif())[Base.Software] = _MAKER
    Image.fromarray(picture).save(out, exif=tags)


def _is_inspection(file: Path) -> bool:
    with suppress(OSError, Image.DecompressionBombError), Image.open(file) as picture:
        return picture.getexif().get(Base.Software) == _MAKER
    return False


def draw_inspection(grey: Grey) -> _Colours:
    """The scan in pale grey with its marks coloured, above a legend, as red, green and blue.

    A very large scan is halved until it can be viewed.
    """
    scan, ink = Pyramid(grey), find_ink(grey)
    level = scan.level_within(_MOST_PIXELS)
    shown, dark = scan[level], scan[level].copy()
    darken(dark)
    pieces = _pieces(ink, level, shown.shape) if ink else np.zeros(shown.shape, np.int32)
    picture = np.repeat(shown[..., None] // 4 + 192, 3, axis=2)
    picture[_dropped(dark, pieces > 0)] = DROPPED_COLOUR
    picture[pieces > 0] = SEGMENT_COLOURS[pieces[pieces > 0] % len(SEGMENT_COLOURS)]
    width = max(picture.shape[1], _NARROWEST)
    picture = np.pad(picture, [(0, 0), (0, width - picture.shape[1]), (0, 0)], constant_values=255)
    return np.vstack([picture, _legend(ink, width)])


def _pieces(ink: Ink, level: int, shape: tuple[int, ...]) -> Integers:
    right, bottom = ink.contours.points.max(0) + 1
    pieces = segment(np.empty((bottom, right), np.uint8), ink.contours).astype(np.float32)
    shown = cv2.warpAffine(pieces, ink.to_scan / 2**level, shape[::-1], flags=cv2.INTER_NEAREST)
    return shown.astype(np.int32)


def _dropped(dark: Grey, kept: Flags) -> Flags:
    paper, noise = grain(dark)
    # The soft rim of a kept stroke is not a loss.
    near_kept = cv2.dilate(kept.view(np.uint8), np.ones((7, 7), np.uint8))
    dropped: Flags = (dark > paper + 1.5 * noise) & (near_kept == 0)
    return dropped


def _legend(ink: Ink | None, width: int) -> _Colours:
    if ink:
        (cos, _, _), (sin, _, _) = ink.to_scan
        size, skew = SCRIPT_SIZE * np.hypot(cos, sin), np.degrees(np.arctan2(sin, cos))
        finding = f"script size {size:.0f} px, skew {skew:+.1f} deg"
    else:
        finding = "blank: no handwriting found"
    unit = min(max(width // 80, 8), 60)
    legend = np.full((4 * unit, width, 3), 255, np.uint8)
    legend[0] = 0
    left = unit
    for colours, words in (
        (SEGMENT_COLOURS, "kept, by segment"),
        ([DROPPED_COLOUR], "dropped"),
        ([], finding),
    ):
        for colour in colours:
            legend[3 * unit // 2 : 5 * unit // 2, left : left + unit] = colour
            left += unit
        font = cv2.FONT_HERSHEY_SIMPLEX, unit / 20
        cv2.putText(legend, words, (left + unit // 2, 5 * unit // 2), *font, (0, 0, 0))
        left += cv2.getTextSize(words, *font, 1)[0][0] + 3 * unit
    return legend
