"""Patches: how the contours run in small windows on the writing. The fitted metric counts them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Floats, Integers
from .compiling import kernel
from .contours import Contours
from .lanes import convert, greater, lesser, load, repeat, roots, scaled, store, total

SIDE = 3
DIRECTIONS = 12
LENGTH = SIDE * SIDE * DIRECTIONS

CELLS = (5.75, 7.0, 8.5)
"""Pixels between a window's rows. Three sizes forgive an error in the script size."""

ASPECT = 1.15
"""A cell's height over its width."""

MOST = 12_000
"""Patches from one page. More add time, and little accuracy."""

ONE = 4096
"""What stands for 1 among the values."""

_POINTS_PER_PATCH = 2
_SHORTEST_CONTOUR = 14
_TANGENT_LEG = 2
_POINTS_PER_VOTER = 2
_BUCKET_WIDTH, _BUCKET_HEIGHT = 4, 8
_LANES = 16
# Counts have 16 bits. A point adds up to 1,024 to a cell, which has room for all that fit in it.
_VOTE, _CELL = 16_384, 1024


@dataclass(frozen=True)
class Patches:
    values: Integers
    """A row for each: the square roots of a PDF over (row, column, direction), as int16."""
    places: Integers
    sizes: Integers
    """Indices into `CELLS`."""


def patches(contours: Contours, most: int = MOST) -> Patches:
    """Windows at even steps along the contours. Specks are left out, unless they are all."""
    lengths = np.diff(contours.starts)
    shortest = min(_SHORTEST_CONTOUR, int(lengths.max(initial=0)))
    long = lengths >= max(shortest, 2 * _TANGENT_LEG + 1)
    starts, lengths = contours.starts[:-1][long], lengths[long]
    count = min(int(np.ceil(lengths.sum() / _POINTS_PER_PATCH)), most)
    places = _evenly_along(contours.points, starts, lengths, count)
    sizes = np.arange(count) % len(CELLS)
    voters = _voters(contours.points, starts, lengths, _VOTES)
    return Patches(_histograms(places, np.array(CELLS, np.float32), *voters), places, sizes)


def turned(values: Floats) -> Floats:
    """The patches of the same writing after a quarter turn anticlockwise."""
    windows = np.rot90(values.reshape(-1, SIDE, SIDE, DIRECTIONS), axes=(1, 2))
    return np.roll(windows, DIRECTIONS // 4, axis=3).reshape(values.shape)


def _vote_table() -> Integers:
    """The shares that a step (dx, dy) gives each direction, at [dy + reach, dx + reach]."""
    reach = 2 * _TANGENT_LEG
    dy, dx = np.mgrid[-reach : reach + 1, -reach : reach + 1, :1][:2]
    gaps = np.arctan2(-dy, dx) / (2 * np.pi) * DIRECTIONS - np.arange(_LANES)
    shares = 1 - np.abs((gaps + DIRECTIONS / 2) % DIRECTIONS - DIRECTIONS / 2)
    table: Integers = (shares.clip(0) * (np.arange(_LANES) < DIRECTIONS) * _VOTE).astype(np.uint16)
    return table


_VOTES = _vote_table()


@kernel
def _evenly_along(points: Integers, starts: Integers, lengths: Integers, count: int) -> Integers:
    places = np.empty((count, 2), np.int32)
    contour, passed, length = 0, 0, lengths.sum()
    for place in range(count):
        along = place * length // count
        while along >= passed + lengths[contour]:
            contour, passed = contour + 1, passed + lengths[contour]
        point = starts[contour] + along - passed
        places[place, 0], places[place, 1] = points[point, 0], points[point, 1]
    return places


@kernel
def _voters(
    points: Integers, starts: Integers, lengths: Integers, table: Integers
) -> tuple[Floats, Integers, Integers, Integers]:
    """Successive points vote together, from their middle.

    Returns the voters' places and numbers, sorted by bucket, each number's votes, and the ends of
    the buckets. Bucket (i, j) spans `ends[i, j : j + 2]`.
    """
    count = ((lengths + _POINTS_PER_VOTER - 1) // _POINTS_PER_VOTER).sum()
    votes, middles = np.empty((count, _LANES), np.uint16), np.empty((count, 2), np.float32)
    voter, reach, right, bottom = 0, 2 * _TANGENT_LEG, np.float32(0), np.float32(0)
    for contour in range(len(starts)):
        chain = points[starts[contour] : starts[contour] + lengths[contour]]
        for first in range(0, len(chain), _POINTS_PER_VOTER):
            x, y, shares = 0, 0, repeat(np.uint16(0), _LANES)
            members = min(_POINTS_PER_VOTER, len(chain) - first)
            # Negative indices close the loop.
            for end in range(first, first + members):
                dx = chain[end, 0] - chain[end - reach, 0] + reach
                dy = chain[end, 1] - chain[end - reach, 1] + reach
                shares += load(table, (dy * (2 * reach + 1) + dx) * _LANES, _LANES)
                x, y = x + chain[end - _TANGENT_LEG, 0], y + chain[end - _TANGENT_LEG, 1]
            store(votes, voter * _LANES, shares)
            across, down = np.float32(x) / np.float32(members), np.float32(y) / np.float32(members)
            middles[voter, 0], middles[voter, 1] = across, down
            voter, right, bottom = voter + 1, max(right, across), max(bottom, down)
    columns = int(right) // _BUCKET_WIDTH + 2
    ends = np.zeros((int(bottom) // _BUCKET_HEIGHT + 1) * columns, np.int32)
    buckets = np.empty(count, np.uint32)
    for voter in range(count):
        row = np.uint32(middles[voter, 1]) // _BUCKET_HEIGHT
        buckets[voter] = row * columns + np.uint32(middles[voter, 0]) // _BUCKET_WIDTH
        ends[buckets[voter]] += 1
    passed = 0
    for bucket in range(len(ends)):
        ends[bucket] = passed = passed + ends[bucket]
    places, numbers = np.zeros((2, count + _LANES), np.float32), np.zeros(count + _LANES, np.int32)
    for voter in range(count):
        ends[buckets[voter]] -= 1
        slot = np.uint32(ends[buckets[voter]])
        places[0, slot], places[1, slot] = middles[voter, 0], middles[voter, 1]
        numbers[slot] = voter
    return places, numbers, votes, ends.reshape(-1, columns)


@kernel
def _tent(places: Any, cell: int) -> Any:
    """How near lanes of places are to the middle of a cell, from 0 to 16 times `_CELL`."""
    gaps = places - (cell - 1) * _CELL
    return convert(greater(lesser(gaps, gaps * -1) + _CELL, 0), np.uint16) * 16


@kernel
def _histograms(
    places: Integers,
    cells: Floats,
    voters: Floats,
    numbers: Integers,
    votes: Integers,
    ends: Integers,
) -> Integers:
    """Each voter in a window shares its votes between the nearest cells."""
    values = np.empty(len(places) * LENGTH + _LANES, np.int16)
    # No window holds more voters than pixels. The rows lie apart in the cache.
    room = int(4 * cells.max() + 2 * _BUCKET_HEIGHT) ** 2 // _LANES * _LANES + _LANES
    weights, near = np.empty((SIDE * SIDE, room), np.uint16), np.empty(room, np.int32)
    for patch in range(len(places)):
        x, y = np.float32(places[patch, 0]), np.float32(places[patch, 1])
        height = cells[patch % len(CELLS)]
        width = height / np.float32(ASPECT)
        per_column, per_row = np.float32(_CELL) / width, np.float32(_CELL) / height
        left = max(int(x - 2 * width) // _BUCKET_WIDTH, 0)
        right = min(int(x + 2 * width) // _BUCKET_WIDTH + 1, ends.shape[1] - 1)
        top = max(int(y - 2 * height) // _BUCKET_HEIGHT, 0)
        count = 0
        for row in range(top, min(int(y + 2 * height) // _BUCKET_HEIGHT + 1, len(ends))):
            first, stop = int(ends[row, left]), int(ends[row, right])
            while count < room - _LANES:
                across = convert((load(voters, first, _LANES) - x) * per_column, np.int16)
                down = (load(voters, len(numbers) + first, _LANES) - y) * per_row
                for i in range(SIDE):
                    for j in range(SIDE):
                        share = scaled(_tent(convert(down, np.int16), i), _tent(across, j))
                        store(weights, (i * SIDE + j) * room + count, share)
                store(near, count, load(numbers, first, _LANES) * _LANES)
                count, first = count + min(stop - first, _LANES), first + _LANES
                if first >= stop:
                    break
        # Nine names keep the sums in registers.
        a = b = c = d = e = f = g = h = k = repeat(np.uint16(0), _LANES)
        for n in range(count):
            vote = load(votes, near[n], _LANES)
            a += scaled(vote, weights[0, n])
            b += scaled(vote, weights[1, n])
            c += scaled(vote, weights[2, n])
            d += scaled(vote, weights[3, n])
            e += scaled(vote, weights[4, n])
            f += scaled(vote, weights[5, n])
            g += scaled(vote, weights[6, n])
            h += scaled(vote, weights[7, n])
            k += scaled(vote, weights[8, n])
        sums, everything = (a, b, c, d, e, f, g, h, k), repeat(np.float32(1e-6), _LANES)
        for cell in range(SIDE * SIDE):
            everything += convert(sums[cell], np.float32)
        scale = np.float32(ONE**2) / total(everything)
        for cell in range(SIDE * SIDE):
            # The spare lanes are overwritten by the next cell.
            found = roots(convert(sums[cell], np.float32) * scale) + 0.5
            store(values, patch * LENGTH + cell * DIRECTIONS, convert(found, np.int16))
    return values[: len(places) * LENGTH].reshape(-1, LENGTH)
