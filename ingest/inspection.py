"""A picture of what was kept of a page as handwriting, what was dropped, and how it is cut up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from PIL.ExifTags import Base

from .allographs import Text, segment_text
from .arrays import Flags, Grey, Integers
from .canvas import widened
from .darkness import darken, grain
from .errors import SamehandError
from .graphemes import segment
from .ink import SCRIPT_SIZE, Ink, find_ink
from .survey import Pyramid

SEGMENT_COLOURS = np.array([(0, 0, 0), (0, 100, 220), (0, 150, 110), (130, 70, 200)], np.uint8)
DROPPED_COLOUR = (240, 110, 60)
LINE_COLOUR, WORD_COLOUR, CUT_COLOUR = (190, 150, 0), (110, 190, 230), (230, 0, 40)

_MOST_PIXELS = 16_000_000
_NARROWEST = 640
_TICK = SCRIPT_SIZE // 3
_MAKER = "samehand inspect"

type _Colours = NDArray[np.uint8]
type _Entries = list[tuple[Iterable[ArrayLike], str]]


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
    scan, ink = Pyramid(grey, keep_halftones=True), find_ink(grey)
    level = scan.level_within(_MOST_PIXELS)
    shown, dark = scan[level], widened(scan[level])
    darken(dark)
    dark = dark[:, : shown.shape[1]]
    pieces = _pieces(ink, level, shown.shape) if ink else np.zeros(shown.shape, np.int32)
    picture = np.repeat(shown[..., None] // 4 + 192, 3, axis=2)
    text = segment_text(ink.contours) if ink else None
    if ink and text:
        _draw(picture, _separators(text), LINE_COLOUR, ink, level)
        _draw(picture, _word_boxes(text), WORD_COLOUR, ink, level)
    picture[_dropped(dark, pieces > 0)] = DROPPED_COLOUR
    picture[pieces > 0] = SEGMENT_COLOURS[pieces[pieces > 0] % len(SEGMENT_COLOURS)]
    if ink and text:
        _draw(picture, _cuts(text), CUT_COLOUR, ink, level)
    width = max(picture.shape[1], _NARROWEST)
    picture = np.pad(picture, [(0, 0), (0, width - picture.shape[1]), (0, 0)], constant_values=255)
    return np.vstack([picture, _legend(ink, width)])


def _pieces(ink: Ink, level: int, shape: tuple[int, ...]) -> Integers:
    right, bottom = ink.contours.points.max(0) + 1
    pieces = segment(np.empty((bottom, right), np.uint8), ink.contours).astype(np.float32)
    shown = cv2.warpAffine(pieces, ink.to_scan / 2**level, shape[::-1], flags=cv2.INTER_NEAREST)
    return shown.astype(np.int32)


def _draw(
    picture: _Colours, paths: Iterator[ArrayLike], colour: tuple[int, ...], ink: Ink, level: int
) -> None:
    to_picture = ink.to_scan / 2**level
    moved = [np.asarray(path) @ to_picture[:, :2].T + to_picture[:, 2] for path in paths]
    thickness = max(1, round(1.2 * float(np.hypot(*to_picture[0, :2]))))
    cv2.polylines(
        picture, [np.rint(path).astype(np.int32) for path in moved], False, colour, thickness
    )


def _separators(text: Text) -> Iterator[ArrayLike]:
    """Between each two lines, the pieces of successive stripes, joined."""
    of_rows, stripe = text.lines.of_rows, text.lines.stripe
    right = max(it.mark.box[1].stop for it in text.characters)
    left = min(it.mark.left for it in text.characters)
    paths: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for at, row in np.argwhere(np.diff(of_rows.T)).tolist():
        ends = np.clip([at * stripe, (at + 1) * stripe], left, right)
        path = paths[of_rows[row, at], of_rows[row + 1, at]]
        if path and path[-1][0] != ends[0]:
            yield path.copy()
            path.clear()
        path += [(x, row + 1) for x in ends]
    yield from paths.values()


def _word_boxes(text: Text) -> Iterator[ArrayLike]:
    for _, members in groupby(text.characters, lambda it: it.word):
        boxes = np.array([[(side.start, side.stop) for side in it.mark.box] for it in members])
        (top, left), (bottom, right) = boxes[..., 0].min(0) - 2, boxes[..., 1].max(0) + 1
        yield [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]


def _cuts(text: Text) -> Iterator[ArrayLike]:
    """A tick wherever two characters of one mark meet."""
    bottom, right = np.max([[side.stop for side in it.mark.box] for it in text.characters], 0)
    numbers = np.zeros((bottom, right), np.int32)
    for number, it in enumerate(text.characters, 1):
        numbers[it.mark.box] += number * it.mark.ink.astype(np.int32)
    components = np.array([-1, *(it.component for it in text.characters)])
    before, after = numbers[:, :-1], numbers[:, 1:]
    for y, x in np.argwhere((before != after) & (before > 0)):
        if components[before[y, x]] == components[after[y, x]]:
            yield [(x + 0.5, y - _TICK), (x + 0.5, y + _TICK)]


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
    legend = np.full((6 * unit, width, 3), 255, np.uint8)
    legend[0] = 0
    font = cv2.FONT_HERSHEY_SIMPLEX, unit / 20
    marks: _Entries = [
        (SEGMENT_COLOURS, "kept, by grapheme"),
        ([DROPPED_COLOUR], "dropped"),
        ([], finding),
    ]
    text: _Entries = [
        ([LINE_COLOUR], "lines"),
        ([WORD_COLOUR], "words"),
        ([CUT_COLOUR], "cuts between touching characters"),
    ]
    for top, entries in ((3 * unit // 2, marks), (7 * unit // 2, text)):
        left = unit
        for colours, words in entries:
            for colour in colours:
                legend[top : top + unit, left : left + unit] = colour
                left += unit
            cv2.putText(legend, words, (left + unit // 2, top + unit), *font, (0, 0, 0))
            left += cv2.getTextSize(words, *font, 1)[0][0] + 3 * unit
    return legend
