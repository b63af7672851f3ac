"""A page's handwriting, cleaned and brought to one script size: all that later steps read."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Floats, Grey
from .contours import Contours, trace
from .darkness import darkness, grain, is_negative, peaks_of, strokes
from .ruling import erase_ruling
from .size import script_size, skew

INK_VERSION = 1
SCRIPT_SIZE = 24


@dataclass(frozen=True)
class Ink:
    contours: Contours
    to_scan: Floats
    """The 2 x 3 affine map from these pixels to the scan's."""


def find_ink(grey: Grey) -> Ink | None:
    """None where the page holds no writing."""
    if is_negative(grey):
        grey = 255 - grey
    dark = darkness(grey, max(30, max(grey.shape) / 50))
    paper, floor = grain(dark)
    contours = trace(strokes(dark, peaks_of(dark), paper, max(floor, 50)))
    size = script_size(contours)
    if size is None:
        return None
    angle = skew(contours, size)
    cos, sin = np.cos(angle), np.sin(angle)
    warp = SCRIPT_SIZE / size * np.array([[cos, sin, 0], [-sin, cos, 0]])
    height, width = grey.shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ warp[:, :2].T
    warp[:, 2] = -corners.min(0)
    dark = np.asarray(cv2.warpAffine(dark, warp, tuple(np.ptp(corners, axis=0).astype(int) + 1)))
    dark = np.asarray(cv2.GaussianBlur(dark, (3, 3), 0))
    mask = strokes(dark, peaks_of(dark), paper, max(floor, 40))
    erase_ruling(mask)
    return Ink(trace(mask), cv2.invertAffineTransform(warp).astype(np.float32))


def pack(contours: Contours) -> bytes:
    parts = [np.array([len(contours.starts)]), contours.starts, contours.points.ravel()]
    return zlib.compress(np.concatenate(parts).astype("<i4").tobytes(), 1)


def unpack(packed: bytes) -> Contours:
    numbers = np.frombuffer(zlib.decompress(packed), "<i4").copy()
    end = numbers[0] + 1
    return Contours(numbers[end:].reshape(-1, 2), numbers[1:end].astype(np.int64))
