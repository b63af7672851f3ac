"""A page's ink cut into lines, words and character allographs, after Chanda, Franke and Pal."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Integers
from .contours import Contours
from .ink import SCRIPT_SIZE
from .lines import Lines, find_lines, find_words
from .medians import weighted_median
from .reservoirs import Mark, characters
from .texture import ink_runs

_HEIGHTS = 0.75 * SCRIPT_SIZE, 2.5 * SCRIPT_SIZE
"""Ink has one script size, so a text height beyond these comes from marks that are not text."""
_SMALLEST = 14
"""A mark that is neither this wide nor this high, in pixels, is a dot."""


@dataclass(frozen=True)
class Character:
    mark: Mark
    line: int
    word: int
    component: int
    """Characters that touched have the same."""


@dataclass(frozen=True)
class Text:
    lines: Lines
    characters: list[Character]
    """Word by word. They have all the ink between them."""


def segment_text(contours: Contours) -> Text:
    """There must be some ink."""
    mask = contours.mask()
    marks = list(Mark(0, 0, mask).parts())
    sizes = np.array([(len(mark.ink), cv2.countNonZero(mark.ink)) for mark in marks], np.float32)
    height = float(np.clip(weighted_median(sizes[:, 0], np.sqrt(sizes[:, 1])), *_HEIGHTS))
    _, columns = ink_runs(contours)
    # Most vertical runs cross a stroke, so their median is its width.
    stroke = float(np.median(columns.tails[:, 1] - columns.heads[:, 1] + 1))
    lines = find_lines(mask, height)
    placed = [part for mark in marks for part in _by_line(mark, lines)]
    spans = np.array([(line, m.left, m.left + m.ink.shape[1]) for line, m in placed])
    words = find_words(spans[:, 0], spans[:, 1], spans[:, 2], height)
    found = [
        Character(character, line, int(words[component]), component)
        for component, (line, mark) in enumerate(placed)
        for character in characters(mark, height, stroke)
    ]
    return Text(lines, sorted(found, key=lambda it: (it.word, it.mark.left, it.mark.top)))


def allographs(contours: Contours) -> list[Mark]:
    """The characters that are large enough to have a shape."""
    found = segment_text(contours).characters if len(contours.points) else []
    return [it.mark for it in found if max(it.mark.ink.shape) >= _SMALLEST]


def _by_line(mark: Mark, lines: Lines) -> Iterator[tuple[int, Mark]]:
    """A mark goes whole to the line with most of it, unless it reaches the middles of several."""
    rows, columns = np.nonzero(mark.ink)
    of_pixel = lines.at(rows + mark.top, columns + mark.left)
    if of_pixel.min() == of_pixel.max():
        yield int(of_pixel[0]), mark
        return
    middles = lines.middles[of_pixel, (columns + mark.left) // lines.stripe]
    reached = np.unique(of_pixel[np.abs(rows + mark.top - middles) < 1])
    if len(reached) < 2:
        yield int(np.bincount(of_pixel).argmax()), mark
        return
    nearest: Integers = reached[np.abs(of_pixel[:, None] - reached).argmin(1)]
    for line in reached:
        ink = np.zeros_like(mark.ink)
        ink[rows, columns] = nearest == line
        yield from ((int(line), part) for part in mark._replace(ink=ink).parts())
