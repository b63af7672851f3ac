"""Finding printed pictures by their screen of dots, which would otherwise pass for writing."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Flags, Floats, Grey
from .compiling import kernel
from .layout import Region

_TILE, _PATCH = 64, 16
_PROBES_A_SIDE = 5
_FEWEST_TILES = 9
_LEAST_CONTRAST = 20
# Fewer waves in a tile could be lines of writing.
_FEWEST_WAVES = 3.5
# Of the power of the finer waves, in the weaker of the screen's two directions. Dense book
# hands reach this in under one tile of a hundred.
_LEAST_SHARE = 0.2
_MIDTONE = 0.85
# Squared paper and tinted forms are regular too, and people write on them. But they are pale, or
# have a few flat tones, where a picture has shadows and many tones.
_SHADOW, _FLAT_TONES, _SAME_TONE, _LEAST_VARIED = 0.5, 3, 0.025, 0.2

_NEXT = np.ones((3, 3), np.uint8)
_WINDOW = np.outer(*[np.hanning(_TILE)] * 2).astype(np.float32)
_DOWN, _ACROSS = np.meshgrid(*[np.fft.fftfreq(_TILE, 1 / _TILE)] * 2, indexing="ij")
_WAVES = _ACROSS + 1j * _DOWN
_FINE = (np.abs(_WAVES) >= _FEWEST_WAVES).astype(np.float32)


def find_halftones(grey: Grey) -> Region | None:
    """With a margin."""
    if min(grey.shape) < 3 * _TILE:
        return None
    tiles = sliding_window_view(grey, (_TILE, _TILE))
    rows, columns = (
        (2 * np.arange(_PROBES_A_SIDE) + 1) * length // (2 * _PROBES_A_SIDE)
        for length in tiles.shape[:2]
    )
    probes = tiles[np.ix_(rows, columns)].reshape(-1, _TILE, _TILE)
    if not _screened(probes[_tones(probes) < _MIDTONE]).any():
        return None
    tiles = tiles[::_TILE, ::_TILE]
    screened = np.pad([_screened(row.copy()) for row in tiles], (0, 1))
    # No dots show in a picture's highlights and deep shadows, or along its edges.
    around = cv2.morphologyEx(cv2.dilate(screened.view(np.uint8), _NEXT), cv2.MORPH_CLOSE, _NEXT)
    parts = np.asarray(cv2.connectedComponents(around)[1], np.int32)
    pictures = [
        part
        for part in np.flatnonzero(np.bincount(parts[screened]) >= _FEWEST_TILES)
        if _is_picture(tiles[np.nonzero(screened & (parts == part))])
    ]
    return Region(np.isin(parts, pictures).view(np.uint8), _TILE) if pictures else None


def without(grey: Grey, pictures: Region | None, zoom: int = 1) -> Grey:
    """With plain paper in their place. `grey` is `zoom` times the size they were found at."""
    if not pictures:
        return grey
    rows, columns = (np.arange(length) // (pictures.side * zoom) for length in grey.shape)
    covered = pictures.cells[rows][:, columns]
    rest = grey[::8, ::8][covered[::8, ::8] == 0]
    return np.where(covered, np.uint8(np.median(rest) if len(rest) else 255), grey)


def _is_picture(tiles: Grey) -> bool:
    tones = rest = np.sort(tiles.mean((1, 2)) / tiles.max())
    for _ in range(_FLAT_TONES):
        if len(rest):
            ends = rest.searchsorted(rest + 2 * _SAME_TONE)
            commonest = (ends - np.arange(len(rest))).argmax()
            rest = np.delete(rest, slice(commonest, ends[commonest]))
    return bool(np.quantile(tones, 0.05) < _SHADOW and len(rest) > _LEAST_VARIED * len(tones))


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
