"""Drawing pages and parts of them in a form that browsers show."""

import base64
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from ..ingest.arrays import Floats, Grey
from ..query.strips import Window, draw_window
from .folios import Writing

Shows = Literal["scan", "ink"]

TILE = 512
MOST_PIXELS = 64_000_000
"""A larger scan is halved until it fits."""

_QUALITY = 88


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    shows: Shows
    scan_size: tuple[int, int]
    """Width and height, in the pixels that regions are given in."""

    @property
    def embedded(self) -> str:
        return embedded(self.jpeg, "jpeg")


@dataclass(frozen=True)
class Pyramid:
    """A page, halved again and again until it is one tile."""

    levels: list[Grey]
    shows: Shows
    scan_size: tuple[int, int]

    @classmethod
    def of(cls, pixels: Grey, shows: Shows, scan_size: tuple[int, int]) -> Pyramid:
        levels = [pixels]
        while max(levels[-1].shape) > TILE:
            levels.append(_half_of(levels[-1]))
        return cls(levels, shows, scan_size)

    def whole(self, side: int) -> Picture:
        """Its longer side is that at most."""
        level = next((x for x in self.levels[::-1] if max(x.shape) >= side), self.levels[0])
        width, height = np.maximum(np.array(_size(level)) * min(side / max(_size(level)), 1), 1)
        return self._picture(resized(level, (round(width), round(height))))

    def tile(self, level: int, column: int, row: int) -> Picture | None:
        """It overlaps its neighbours by a pixel, which hides the seams."""
        if level >= len(self.levels):
            return None
        pixels, left, top = self.levels[level], column * TILE, row * TILE
        tile = pixels[max(top - 1, 0) : top + TILE + 1, max(left - 1, 0) : left + TILE + 1]
        return self._picture(tile) if tile.size else None

    def window(self, writing: Writing, window: Window, zoom: int = 1) -> Picture:
        if self.shows == "ink":
            return ink_window(writing, window, zoom)
        shrunk = np.float32(self.levels[0].shape[1] / self.scan_size[0])
        return self._picture(scan_window(self.levels[0], writing.to_scan * shrunk, window, zoom))

    def _picture(self, pixels: Grey) -> Picture:
        return Picture(jpeg(pixels), self.shows, self.scan_size)


def shown_size(scan_size: tuple[int, int]) -> tuple[int, int]:
    while scan_size[0] * scan_size[1] > MOST_PIXELS:
        scan_size = _halved(scan_size)
    return scan_size


def ink_page(writing: Writing) -> Grey:
    """The ink where it lies on the scan."""
    width, height = np.max(writing.contours.points, 0, initial=0) + 2
    size = shown_size(writing.scan_size)
    ink = _softened(draw_window(writing.contours, (0, 0, width, height)))
    to_page = writing.to_scan * np.float32(size[0] / writing.scan_size[0])
    return np.asarray(cv2.warpAffine(ink, to_page, size, borderValue=(255,)), np.uint8)


def ink_window(writing: Writing, window: Window, zoom: int = 1) -> Picture:
    ink = _softened(draw_window(writing.contours, window))
    return Picture(
        jpeg(resized(ink, (window[2] * zoom, window[3] * zoom))), "ink", writing.scan_size
    )


def scan_window(scan: Grey, to_scan: Floats, window: Window, zoom: int = 1) -> Grey:
    """What the scan has in a window of the ink: level, and at the one script size."""
    left, top, width, height = window
    # Warping skips pixels, so a fine scan is drawn larger first and then averaged down.
    fine = max(zoom, int(np.ceil(np.hypot(*to_scan[0, :2]) / 1.5)))
    shift = (1 / fine - 1) / 2
    warp = to_scan @ np.array([[1 / fine, 0, left + shift], [0, 1 / fine, top + shift], [0, 0, 1]])
    sample = scan[:: len(scan) // 16 + 1, :: scan.shape[1] // 16 + 1]
    paper = np.median(sample.reshape(-1, scan[0, 0].size), 0).tolist()
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    drawn = cv2.warpAffine(
        scan, warp, (width * fine, height * fine), flags=flags, borderValue=paper
    )
    return resized(np.asarray(drawn, np.uint8), (width * zoom, height * zoom))


def resized(pixels: Grey, size: tuple[int, int]) -> Grey:
    if size == _size(pixels):
        return pixels
    way = cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size, interpolation=way), np.uint8)


def jpeg(pixels: Grey) -> bytes:
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(".jpg", ordered, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()


def embedded(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _softened(ink: Grey) -> Grey:
    return np.asarray(cv2.GaussianBlur(ink, (3, 3), 0.6), np.uint8)


def _size(pixels: Grey) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def _half_of(pixels: Grey) -> Grey:
    width, height = _size(pixels)
    even = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return resized(np.asarray(even, np.uint8), _halved((width, height)))


def _halved(size: tuple[int, int]) -> tuple[int, int]:
    return (size[0] + 1) // 2, (size[1] + 1) // 2
