"""Touching characters, detected and cut by their water reservoirs (Tripathy and Pal, 2004).

A reservoir is a hollow that would hold water poured on a shape from above or from below. Two
characters that touch make one between them, and its base is where they touch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from .arrays import Integers, Mask
from .compiling import kernel

# In heights of the text.
_WIDEST_CHARACTER = 1.2
_NARROWEST_CHARACTER = 0.3
_SHALLOWEST = 0.15
_LARGE = 0.4
_COMPLEX = 3
"""So many reservoirs and loops are more than one character has."""
_THICKEST_JOIN = 2.5
"""In stroke widths."""


class Mark(NamedTuple):
    """Connected ink, cropped to its box."""

    left: int
    top: int
    ink: Mask

    @property
    def box(self) -> tuple[slice, slice]:
        height, width = self.ink.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def parts(self) -> Iterator[Mark]:
        """For ink that may not be connected after all."""
        count, labels, boxes, _ = cv2.connectedComponentsWithStats(self.ink)
        for part in range(1, count):
            x, y, width, height, _ = boxes[part].tolist()
            ink = labels[y : y + height, x : x + width] == part
            yield Mark(self.left + x, self.top + y, ink.view(np.uint8))


def characters(mark: Mark, height: float, stroke: float) -> Iterator[Mark]:
    """The mark itself if it is one character. The pieces have all its ink between them."""
    waiting = [mark]
    while waiting:
        mark = waiting.pop()
        if halves := _cut(mark, height, stroke):
            waiting += halves
        else:
            yield mark


def _cut(mark: Mark, height: float, stroke: float) -> list[Mark]:
    width = mark.ink.shape[1]
    if width <= _WIDEST_CHARACTER * height:
        return []
    found = reservoirs(mark.ink)
    found = found[found[:, 0] >= _SHALLOWEST * height]
    if not _touching(mark.ink, found[:, 0], height):
        return []
    # A deep reservoir near the middle is the likeliest to lie between two characters.
    promise = found[:, 0] * np.sqrt(np.minimum(found[:, 1], width - found[:, 1]))
    for _, column, top, bottom in found[np.argsort(-promise, kind="stable")].tolist():
        if bottom - top <= _THICKEST_JOIN * stroke:
            halves = _parted(mark, column, top, bottom)
            if len(halves) == 2 and all(
                half.ink.shape[1] >= _NARROWEST_CHARACTER * height for half in halves
            ):
                return halves
    return []


def _touching(ink: Mask, depths: Integers, height: float) -> bool:
    if not len(depths):
        return False
    if depths.max() >= _LARGE * height:
        return True
    loops = cv2.connectedComponents(1 - np.pad(ink, 1), connectivity=4)[0] - 2
    return len(depths) + loops >= _COMPLEX


def _parted(mark: Mark, column: int, top: int, bottom: int) -> list[Mark]:
    """Only one where the run is part of a loop. The run stays with the ink on its left."""
    ink = mark.ink.copy()
    ink[top:bottom, column] = 0
    count, labels = cv2.connectedComponents(ink)
    if count != 3:
        return [mark]
    beside = labels[max(top - 1, 0) : bottom + 1]
    labels[top:bottom, column] = beside[:, column - 1].max() or beside[:, column + 1].max()
    halves = []
    for half in (1, 2):
        ink = (labels == half).view(np.uint8)
        x, y, width, height = cv2.boundingRect(ink)
        halves.append(Mark(mark.left + x, mark.top + y, ink[y : y + height, x : x + width].copy()))
    return halves


def reservoirs(ink: Mask) -> Integers:
    """For each: its depth, and the column, top and bottom of the vertical run at its base."""
    upper, lower = (_filled_from_above(np.ascontiguousarray(side)) for side in (ink, ink[::-1]))
    lower[:, 2:] = len(ink) - lower[:, :1:-1]
    return np.vstack([upper, lower])


@kernel
def _filled_from_above(ink: Mask) -> Integers:
    height, width = ink.shape
    floor = np.full(width, height, np.int64)
    for y in range(height - 1, -1, -1):
        for x in range(width):
            floor[x] = y if ink[y, x] else floor[x]
    # Water stands as high as the lower of the highest walls on either side.
    right_wall = floor.copy()
    for x in range(width - 2, -1, -1):
        right_wall[x] = min(floor[x], right_wall[x + 1])
    found = np.empty((width, 4), np.int64)
    count = deepest = first = last = 0
    left_wall = height
    for x in range(width):
        left_wall = min(left_wall, floor[x])
        depth = floor[x] - max(left_wall, right_wall[x])
        if depth > deepest:
            deepest, first, last = depth, x, x
        elif depth == deepest and last == x - 1:
            last = x
        elif deepest and not depth:
            base = (first + last) // 2
            bottom = floor[base]
            while bottom < height and ink[bottom, base]:
                bottom += 1
            found[count, 0], found[count, 1] = deepest, base
            found[count, 2], found[count, 3] = floor[base], bottom
            count, deepest = count + 1, 0
    return found[:count]
