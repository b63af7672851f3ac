"""The curvature feature of Chanda, Franke and Pal: which way outlines face, and how they bend."""

from collections.abc import Sequence

import cv2
import numpy as np

from .arrays import Floats, Mask
from .compiling import kernel

BLOCKS, ZONES = 49, 7
DIRECTIONS = 32
THRESHOLD = 0.12
"""Outlines that bend by less, in radians a pixel, count as straight."""
CONCAVE, LINEAR, CONVEX = range(3)
SIZE = 3 * 8 * ZONES * ZONES

# In blocks, each of which is a pixel.
_MARGIN = 2
_SMOOTHING = 1.3
ZONE_SPREAD = 5.5

_FLAT = 1e-3


def curvature_features(shapes: Sequence[Mask]) -> Floats:
    """For each shape 1,176 numbers: 3 levels of curvature, 8 directions and 7 x 7 zones."""
    features = np.empty((len(shapes), SIZE), np.float32)
    for feature, shape in zip(features, shapes, strict=True):
        feature[:] = spectrum(grey_levels(shape)).ravel()
    return features


def grey_levels(shape: Mask) -> Floats:
    """Centred and smoothed, since curvature needs grey levels, with a rim around the blocks.

    Ink has one script size already. Only a shape that is too large for the blocks is scaled.
    """
    zoom = min((BLOCKS - 2 * _MARGIN) / max(shape.shape), 1)
    height, width = (max(round(zoom * side), 1) for side in shape.shape)
    grey = np.zeros((BLOCKS + 2, BLOCKS + 2), np.float32)
    top, left = (len(grey) - height) // 2, (len(grey) - width) // 2
    scaled = cv2.resize(shape.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    grey[top : top + height, left : left + width] = scaled
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), _SMOOTHING, borderType=cv2.BORDER_CONSTANT))


def spectrum(grey: Floats) -> Floats:
    """The gradient's strength by level, direction, row and column (the paper's steps 1 to 4).

    Directions are those in which the ink gets darker, anticlockwise from the right.
    """
    spectra = _accumulate(*gradient_and_curvature(grey), _ZONE_WEIGHTS)
    return (_DIRECTION_WEIGHTS @ spectra).reshape(3, 8, ZONES, ZONES)


@kernel
def gradient_and_curvature(grey: Floats) -> tuple[Floats, Floats, Floats]:
    """From the bi-quadratic surface through each inner pixel's neighbours (equations 7 and 8).

    They are the slopes to the right and upwards, and the curvature of the line of equal grey, which
    is positive where it bends round the ink.
    """
    shape = grey.shape[0] - 2, grey.shape[1] - 2
    right = np.empty(shape, np.float32)
    up, bend = np.empty_like(right), np.empty_like(right)
    half = np.float32(0.5)
    for y in range(shape[0]):
        above, row, below = grey[y], grey[y + 1], grey[y + 2]
        for x in range(shape[1]):
            a10, a01 = (row[x + 2] - row[x]) * half, (above[x + 1] - below[x + 1]) * half
            a20 = (row[x + 2] + row[x]) * half - row[x + 1]
            a02 = (above[x + 1] + below[x + 1]) * half - row[x + 1]
            a11 = ((above[x + 2] - below[x + 2]) - (above[x] - below[x])) * half * half
            squared = a10 * a10 + a01 * a01
            turn = a10 * a10 * a02 - a01 * a10 * a11 + a01 * a01 * a20
            right[y, x], up[y, x] = a10, a01
            bend[y, x] = -2 * turn / (squared * np.sqrt(squared)) if squared > _FLAT**2 else 0
    return right, up, bend


@kernel
def _accumulate(right: Floats, up: Floats, bend: Floats, weights: Floats) -> Floats:
    """The filter over blocks is linear, so each pixel goes straight to the zones."""
    spectra = np.zeros((3, DIRECTIONS, ZONES * ZONES), np.float32)
    for y in range(len(bend)):
        for x in range(len(bend)):
            strength = np.sqrt(right[y, x] ** 2 + up[y, x] ** 2)
            if strength > _FLAT:
                turns = np.arctan2(up[y, x], right[y, x]) / (2 * np.pi) + 1
                direction = int(turns * DIRECTIONS + 0.5) % DIRECTIONS
                level = LINEAR + (bend[y, x] >= THRESHOLD) - (bend[y, x] <= -THRESHOLD)
                for zone in range(ZONES * ZONES):
                    spectra[level, direction, zone] += strength * weights[y, x, zone]
    return spectra


def _halving(directions: int, taps: Sequence[int]) -> Floats:
    """The matrix that smooths a ring of directions and keeps every other one."""
    ring = np.roll(np.pad(taps, (0, directions - len(taps))), -(len(taps) // 2)) / sum(taps)
    return np.array([np.roll(ring, at) for at in range(0, directions, 2)], np.float32)


def _zone_weights() -> Floats:
    """For each block, its weight in each zone: a Gaussian of 31 x 31 about the zone's middle."""
    apart = np.arange(BLOCKS)[:, None] - np.arange(ZONES // 2, BLOCKS, ZONES)
    along = np.exp(-0.5 * (apart / ZONE_SPREAD) ** 2) * (np.abs(apart) <= 15)
    weights: Floats = np.einsum("yi,xj->yxij", along, along).astype(np.float32)
    return weights.reshape(BLOCKS, BLOCKS, -1)


_DIRECTION_WEIGHTS = _halving(16, [1, 2, 1]) @ _halving(32, [1, 4, 6, 4, 1])
_ZONE_WEIGHTS = _zone_weights()
