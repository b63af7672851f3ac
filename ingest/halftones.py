"""Finding printed pictures by their screen of dots, which would otherwise pass for writing."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Flags, Floats, Grey, Integers
from .compiling import kernel

_TILE, _PATCH = 64, 16
_PROBES_A_SIDE = 5
_FEWEST_TILES = 9
_LEAST_CONTRAST = 20
# Fewer waves in a tile could be lines of writing.
_FEWEST_WAVES = 3.5
# Of the power of the finer waves, in the weaker of the screen's two directions. Dense book
# hands reach this in under one tile of a hundred.
_LEAST_SHARE = 0.2
# Squared paper and tinted forms are regular too, but all of one tone, and people write on them.
_LEAST_RANGE_OF_TONES, _MIDTONE = 0.15, 0.85

_WINDOW = np.outer(*[np.hanning(_TILE)] * 2).astype(np.float32)
_DOWN, _ACROSS = np.meshgrid(*[np.fft.fftfreq(_TILE, 1 / _TILE)] * 2, indexing="ij")
_WAVES = _ACROSS + 1j * _DOWN
_FINE = (np.abs(_WAVES) >= _FEWEST_WAVES).astype(np.float32)


def find_halftones(grey: Grey) -> list[Floats]:
    """The corners of each, with a margin."""
    if min(grey.shape) < 3 * _TILE:
        return []
    tiles = sliding_window_view(grey, (_TILE, _TILE))
    rows, columns = (
        (2 * np.arange(_PROBES_A_SIDE) + 1) * length // (2 * _PROBES_A_SIDE)
        for length in tiles.shape[:2]
    )
    probes = tiles[np.ix_(rows, columns)].reshape(-1, _TILE, _TILE)
    if not _screened(probes[_tones(probes) < _MIDTONE]).any():
        return []
    tiles = tiles[::_TILE, ::_TILE]
    screened = np.array([_screened(row.copy()) for row in tiles])
    # No dots show in a picture's highlights and deep shadows.
    _, parts = cv2.connectedComponents(cv2.dilate(screened.view(np.uint8), np.ones((3, 3))))
    found = []
    for part in np.flatnonzero(np.bincount(parts[screened]) >= _FEWEST_TILES):
        rows, columns = np.nonzero(screened & (parts == part))
        if np.ptp(np.quantile(_tones(tiles[rows, columns]), [0.05, 0.95])) > _LEAST_RANGE_OF_TONES:
            found.append(_around(columns, rows))
    return found


def without(grey: Grey, pictures: list[Floats]) -> Grey:
    """With plain paper in their place."""
    if not pictures:
        return grey
    covered = np.zeros(grey.shape, np.uint8)
    for corners in pictures:
        cv2.fillConvexPoly(covered, np.rint(corners).astype(np.int32), 1)
    rest = grey[::8, ::8][covered[::8, ::8] == 0]
    return np.where(covered, np.uint8(np.median(rest) if len(rest) else 255), grey)


def _around(columns: Integers, rows: Integers) -> Floats:
    centres = (np.column_stack([columns, rows]).astype(np.float32) + 0.5) * _TILE
    middle, (width, height), angle = cv2.minAreaRect(centres)
    return np.asarray(cv2.boxPoints((middle, (width + 3 * _TILE, height + 3 * _TILE), angle)))


def _tones(tiles: Grey) -> Floats:
    """As a share of each one's lightest pixel."""
    tones: Floats = tiles.sum((1, 2), np.uint32) / _TILE**2 / tiles.max((1, 2)).clip(1)
    return tones


def _screened(tiles: Grey) -> Flags:
    """Whether each is filled by two equal waves at right angles."""
    found = _busy(tiles)
    for place in np.flatnonzero(found):
        found[place] = _weaker_share(tiles[place]) >= _LEAST_SHARE
    return found


def _weaker_share(tile: Grey) -> float:
    windowed = (tile - np.float32(tile.mean())) * _WINDOW
    parts = np.square(cv2.dft(windowed, flags=cv2.DFT_COMPLEX_OUTPUT))
    power = (parts[..., 0] + parts[..., 1]) * _FINE
    turned, near = 1j * _WAVES.flat[power.argmax()], np.arange(-1, 2)
    peak = np.ix_((int(turned.imag) + near) % _TILE, (int(turned.real) + near) % _TILE)
    # Each wave shows twice.
    return float(2 * power[peak].sum() / (power.sum() + 1e-9))


@kernel
def _busy(tiles: Grey) -> Flags:
    """Writing leaves bare patches, so few of its tiles need their waves measured."""
    busy = np.ones(len(tiles), np.bool_)
    for place in range(len(tiles)):
        for top in range(0, _TILE, _PATCH):
            for left in range(0, _TILE if busy[place] else 0, _PATCH):
                patch = tiles[place, top : top + _PATCH, left : left + _PATCH]
                busy[place] &= patch.max() - patch.min() >= _LEAST_CONTRAST
    return busy
