"""Patches: how the contours run in small windows on the writing. The fitted metric counts them."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Integers
from .compiling import kernel
from .contours import Contours

SIDE = 3
DIRECTIONS = 12
LENGTH = SIDE * SIDE * DIRECTIONS

CELLS = (5.75, 7.0, 8.5)
"""Pixels between a window's rows. Three sizes forgive an error in the script size."""

ASPECT = 1.15
"""A cell's height over its width."""

MOST = 12_000
"""Patches from one page. More add time, and little accuracy."""

_POINTS_PER_PATCH = 8 / len(CELLS)
_SHORTEST_CONTOUR = 14
_TANGENT_LEG = 2
_BUCKET = 8


@dataclass(frozen=True)
class Patches:
    values: Floats
    """A row for each: the square roots of a PDF over (row, column, direction)."""
    places: Integers
    sizes: Integers
    """Indices into `CELLS`."""


def patches(contours: Contours, most: int = MOST) -> Patches:
    """Windows at even steps along the contours. Specks are left out, unless they are all."""
    lengths = np.diff(contours.starts)
    shortest = min(_SHORTEST_CONTOUR, int(lengths.max(initial=0)))
    points, tangents = _tangents(contours.points, contours.starts, shortest, _tangent_table())
    count = min(int(np.ceil(len(points) / _POINTS_PER_PATCH)), most)
    places = points[np.arange(count) * len(points) // max(count, 1)]
    sizes = np.arange(count) % len(CELLS)
    voters, bucket_ends = _in_buckets(points, tangents, *points.max(0, initial=0))
    cells = np.array(CELLS, np.float32)[sizes]
    return Patches(_histograms(places, cells, voters, bucket_ends), places, sizes)


def turned(values: Floats) -> Floats:
    """The patches of the same writing after a quarter turn anticlockwise."""
    windows = np.rot90(values.reshape(-1, SIDE, SIDE, DIRECTIONS), axes=(1, 2))
    return np.roll(windows, DIRECTIONS // 4, axis=3).reshape(values.shape)


def _tangent_table() -> Floats:
    reach = 2 * _TANGENT_LEG
    dy, dx = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    table: Floats = (np.arctan2(-dy, dx) / (2 * np.pi) % 1 * DIRECTIONS).astype(np.float32)
    return table


@kernel
def _tangents(
    points: Integers, starts: Integers, shortest: int, table: Floats
) -> tuple[Integers, Floats]:
    """The points of long enough contours, and their directions from 0 to `DIRECTIONS`."""
    kept = np.empty_like(points)
    tangents = np.empty(len(points), np.float32)
    count, reach = 0, 2 * _TANGENT_LEG
    for contour in range(len(starts) - 1):
        chain = points[starts[contour] : starts[contour + 1]]
        if len(chain) < max(shortest, reach + 1):
            continue
        # Negative indices close the loop.
        for end in range(len(chain)):
            dx, dy = chain[end, 0] - chain[end - reach, 0], chain[end, 1] - chain[end - reach, 1]
            kept[count, 0], kept[count, 1] = (
                chain[end - _TANGENT_LEG, 0],
                chain[end - _TANGENT_LEG, 1],
            )
            tangents[count] = table[dy + reach, dx + reach]
            count += 1
    return kept[:count], tangents[:count]


@kernel
def _in_buckets(
    points: Integers, tangents: Floats, right: int, bottom: int
) -> tuple[Floats, Integers]:
    """(x, y, tangent) sorted by square bucket. Bucket (i, j) spans `ends[i, j : j + 2]`."""
    ends = np.zeros((bottom // _BUCKET + 1, right // _BUCKET + 2), np.int32)
    for point in range(len(points)):
        ends[points[point, 1] // _BUCKET, points[point, 0] // _BUCKET] += 1
    flat = ends.reshape(-1)
    for bucket in range(1, len(flat)):
        flat[bucket] += flat[bucket - 1]
    voters = np.empty((len(points), 3), np.float32)
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        ends[y // _BUCKET, x // _BUCKET] -= 1
        slot = ends[y // _BUCKET, x // _BUCKET]
        voters[slot, 0], voters[slot, 1], voters[slot, 2] = x, y, tangents[point]
    return voters, ends


@kernel
def _histograms(places: Integers, cells: Floats, voters: Floats, ends: Integers) -> Floats:
    """Each point in a window shares its vote between the nearest cells and directions."""
    one, middle, edge = np.float32(1), np.float32((SIDE + 1) / 2), np.float32(SIDE + 1)
    values = np.empty((len(places), LENGTH), np.float32)
    # A rim of cells and a spare direction take the votes that fall outside, which spares tests.
    votes = np.empty((SIDE + 2, SIDE + 2, DIRECTIONS + 1), np.float32)
    near = np.empty((len(voters) + 1, 3), np.float32)
    for patch in range(len(places)):
        x, y = np.float32(places[patch, 0]), np.float32(places[patch, 1])
        reach, per_pixel = cells[patch] * middle, one / cells[patch]
        per_column = per_pixel * np.float32(ASPECT)
        left = max(int(x - reach / ASPECT + 1) // _BUCKET, 0)
        right = min(int(x + reach / ASPECT) // _BUCKET + 1, ends.shape[1] - 1)
        top = max(int(y - reach + 1) // _BUCKET, 0)
        count = np.uint32(0)
        for row in range(top, min(int(y + reach) // _BUCKET + 1, len(ends))):
            for voter in range(np.uint32(ends[row, left]), np.uint32(ends[row, right])):
                across = (voters[voter, 0] - x) * per_column + middle
                down = (voters[voter, 1] - y) * per_pixel + middle
                near[count, 0], near[count, 1], near[count, 2] = across, down, voters[voter, 2]
                count += np.uint32((min(across, down) > 0) & (max(across, down) < edge))
        votes[:] = 0
        for voter in range(count):
            across, down, turn = near[voter, 0], near[voter, 1], near[voter, 2]
            i, j, k = np.uint32(down), np.uint32(across), np.uint32(turn)
            across, down, turn = across - np.float32(j), down - np.float32(i), turn - np.float32(k)
            for di, row_share in ((np.uint32(0), one - down), (np.uint32(1), down)):
                for dj, share in ((np.uint32(0), one - across), (np.uint32(1), across)):
                    votes[i + di, j + dj, k] += row_share * share * (one - turn)
                    votes[i + di, j + dj, k + np.uint32(1)] += row_share * share * turn
        found, total = values[patch], np.float32(1e-6)
        for cell in range(SIDE * SIDE):
            counts = votes[cell // SIDE + 1, cell % SIDE + 1]
            counts[0] += counts[DIRECTIONS]
            for direction in range(DIRECTIONS):
                found[cell * DIRECTIONS + direction] = counts[direction]
                total += counts[direction]
        for index in range(LENGTH):
            found[index] = np.sqrt(found[index] * (one / total))
    return values
