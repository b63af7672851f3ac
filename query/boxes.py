"""A part of a page to search with, given in the pixels of its upright scan."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from ..ingest.arrays import Floats, Grey, Halved
from ..ingest.contours import Contours, trace
from ..ingest.errors import SamehandError


@dataclass(frozen=True)
class Box:
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def of(cls, region: str | Iterable[float]) -> Box:
        with suppress(TypeError, ValueError, OverflowError):
            numbers = region.replace(",", " ").split() if isinstance(region, str) else region
            box = cls(*(round(float(number)) for number in numbers))
            if min(box.left, box.top) >= 0 and min(box.width, box.height) >= 1:
                return box
        raise SamehandError(
            f"the region {region!r} must be a left and a top from 0 up, a width and a height, "
            "like 0,50,800,300."
        )

    def __str__(self) -> str:
        return f"{self.left},{self.top},{self.width},{self.height}"

    def of_scan(self, scan: Grey | Halved) -> Grey:
        right, bottom = self._far_corner(*scan.shape)
        grey = scan.whole() if isinstance(scan, Halved) else scan
        return np.ascontiguousarray(grey[self.top : bottom, self.left : right])

    def of_ink(self, contours: Contours, to_scan: Floats, height: int, width: int) -> Contours:
        """Strokes are cut at the edge, as they are in a scan."""
        (right, bottom), left, top = self._far_corner(height, width), self.left, self.top
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) - 0.5
        outline = np.linalg.solve(to_scan[:, :2], (corners - to_scan[:, 2]).T).T
        inside = np.zeros_like(ink := contours.mask())
        cv2.fillConvexPoly(inside, np.rint(outline).astype(np.int32), 1)
        if not len((cut := trace(ink & inside)).points):
            raise SamehandError(f"the region {self} holds none of the page's stored ink.")
        return cut

    def _far_corner(self, height: int, width: int) -> tuple[int, int]:
        if self.left >= width or self.top >= height:
            raise SamehandError(
                f"the region {self} lies off the page, which is {width} x {height} pixels."
            )
        return min(self.left + self.width, width), min(self.top + self.height, height)
