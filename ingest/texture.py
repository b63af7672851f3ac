"""The textural features of Bulacu, Schomaker and Brink (2007): directions and white runs.

Everything is read from the contours, so blank paper costs nothing. Directions count
anticlockwise from the right as the page is seen, in bins of 15 degrees centred on the axes.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Integers
from .compiling import kernel
from .contours import Contours

LEG = 8
"""A third of the script size. The paper's 5 pixels show more of the pen and less of the hand."""

DIRECTIONS = 24
ORIENTATIONS = DIRECTIONS // 2
LONGEST_RUN = 60
_NO_DIRECTION = DIRECTIONS

# The sides of a pixel, as bits in the order of the chain code.
_RIGHT, _TOP, _LEFT, _BOTTOM = 1, 2, 4, 8


def _direction_table(reach: int, bins: int) -> Integers:
    """The direction of each step (dx, dy), at [dy + reach, dx + reach]; `bins` for no step."""
    dy, dx = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    table: Integers = (np.rint(np.arctan2(-dy, dx) * bins / (2 * np.pi)) % bins).astype(np.uint8)
    table[reach, reach] = bins
    return table


def _side_table() -> Integers:
    """The sides of a pixel that a contour passes, by the chain codes that arrive and leave.

    The tracer turns anticlockwise from where it came until it meets ink, so every side that it
    sweeps faces paper. A contour that comes twice to a pixel passes other sides the second time.
    """
    table = np.full((9, 9), _RIGHT | _TOP | _LEFT | _BOTTOM, np.uint8)
    for arriving, leaving in np.ndindex(8, 8):
        back = arriving + 4
        swept = range(back + 1, back + 1 + (leaving - back - 1) % 8)
        table[arriving, leaving] = sum(1 << (code % 8 // 2) for code in swept if code % 2 == 0)
    return table


_LEG_DIRECTIONS = _direction_table(LEG, DIRECTIONS)
_CHAIN_CODES = _direction_table(1, 8)
_SIDES = _side_table()
_UNORDERED = np.triu_indices(DIRECTIONS)


@dataclass(frozen=True)
class InkRuns:
    """Every unbroken run of ink along the rows, or along the columns, in scanning order.

    `heads` and `tails` have a row for each run's first and last pixel: the line that it is on,
    its place along that line, and its index among the contour points.
    """

    heads: Integers
    tails: Integers


def normalised(counts: Integers) -> Floats:
    """A histogram as a flat PDF, which is all zero if nothing was counted."""
    return (counts.ravel() / max(int(counts.sum()), 1)).astype(np.float32)


def leg_directions(contours: Contours) -> Integers:
    """The direction from each contour point to the one `LEG` further on.

    A leg of no length has none, and neither has a speck too small to hold two legs.
    """
    return _leg_directions(contours.points, contours.starts, _LEG_DIRECTIONS)


def ink_runs(contours: Contours) -> tuple[InkRuns, InkRuns]:
    """The runs along the rows and those along the columns."""
    points = contours.points
    sides = _sides_passed(points, contours.starts, _CHAIN_CODES, _SIDES)
    extent = int(points.max(initial=0)) + 1
    return (
        InkRuns(*(_run_ends(points, sides, side, 0, extent) for side in (_LEFT, _RIGHT))),
        InkRuns(*(_run_ends(points, sides, side, 1, extent) for side in (_TOP, _BOTTOM))),
    )


def direction(legs: Integers) -> Floats:
    """PDF of the contour's orientation over 180 degrees (f1), which shows slant."""
    return normalised(_count_directions(legs)[:DIRECTIONS].reshape(2, ORIENTATIONS).sum(axis=0))


def hinge(legs: Integers, contours: Contours) -> Floats:
    """Joint PDF of the directions of two legs that leave one contour point (f2).

    It captures slant and curvature together. The legs are unordered, so the cells are the upper
    triangle of the table of directions, row by row.
    """
    counts = _count_successive_legs(legs, contours.starts)[:DIRECTIONS, :DIRECTIONS]
    # Seen from the hinge, the leg that arrives points the opposite way.
    counts = np.roll(counts, ORIENTATIONS, axis=0)
    return normalised((counts + np.tril(counts, -1).T)[_UNORDERED])


def white_runs(legs: Integers, runs: InkRuns) -> tuple[Floats, Floats]:
    """Two PDFs of the white runs that have ink at both ends, along rows or along columns.

    The first is the joint PDF of the contour's orientations where a run starts and ends (f3),
    and the second that of the lengths from 1 to `LONGEST_RUN` (f5). Longer runs measure the
    layout of the page rather than the hand, and count in neither.
    """
    pairs, lengths = _count_white_runs(legs, runs.heads, runs.tails)
    pairs = pairs[:DIRECTIONS, :DIRECTIONS].reshape(2, ORIENTATIONS, 2, ORIENTATIONS)
    return normalised(pairs.sum(axis=(0, 2))), normalised(lengths)


@kernel
def _leg_directions(points: Integers, starts: Integers, table: Integers) -> Integers:
    legs = np.full(len(points), _NO_DIRECTION, np.uint8)
    for contour in range(len(starts) - 1):
        chain = points[starts[contour] : starts[contour + 1]]
        found = legs[starts[contour] : starts[contour + 1]]
        if len(chain) > 2 * LEG:
            # Negative indices close the loop.
            for end in range(len(chain)):
                dx = chain[end, 0] - chain[end - LEG, 0]
                dy = chain[end, 1] - chain[end - LEG, 1]
                found[end - LEG] = table[dy + LEG, dx + LEG]
    return legs


@kernel
def _sides_passed(points: Integers, starts: Integers, codes: Integers, table: Integers) -> Integers:
    sides = np.empty(len(points), np.uint8)
    for contour in range(len(starts) - 1):
        first, last = starts[contour], starts[contour + 1] - 1
        x, y = points[first, 0], points[first, 1]
        leaving = codes[y - points[last, 1] + 1, x - points[last, 0] + 1]
        for point in range(last, first - 1, -1):
            before = point - 1 if point > first else last
            x, y = points[point, 0], points[point, 1]
            arriving = codes[y - points[before, 1] + 1, x - points[before, 0] + 1]
            sides[point] = table[arriving, leaving]
            leaving = arriving
    return sides


@kernel
def _run_ends(points: Integers, sides: Integers, side: int, axis: int, extent: int) -> Integers:
    """(line, place, index) of the points with paper on one side, sorted by line and place.

    Two counting sorts do it. Indices are unsigned, which spares Numba a test on each.
    """
    chosen = np.empty(len(points), np.uint32)
    count = 0
    for point in range(len(points)):
        chosen[count] = point
        count += sides[point] & side != 0
    chosen = chosen[:count]
    lines, places = points.view(np.uint32)[:, 1 - axis], points.view(np.uint32)[:, axis]
    line_slots, place_slots = np.zeros(extent + 1, np.uint32), np.zeros(extent + 1, np.uint32)
    for index in chosen:
        line_slots[lines[index] + 1] += 1
        place_slots[places[index] + 1] += 1
    for slot in range(extent):
        line_slots[slot + 1] += line_slots[slot]
        place_slots[slot + 1] += place_slots[slot]
    by_place = np.empty_like(chosen)
    for index in chosen:
        place = places[index]
        rank = place_slots[place]
        place_slots[place], by_place[rank] = rank + 1, index
    ends = np.empty((count, 3), np.int32)
    for index in by_place:
        line = lines[index]
        rank = line_slots[line]
        line_slots[line] = rank + 1
        ends[rank, 0], ends[rank, 1], ends[rank, 2] = line, places[index], index
    return ends


@kernel
def _count_directions(legs: Integers) -> Integers:
    counts = np.zeros(DIRECTIONS + 1, np.int64)
    for leg in legs:
        counts[leg] += 1
    return counts


@kernel
def _count_successive_legs(legs: Integers, starts: Integers) -> Integers:
    counts = np.zeros((DIRECTIONS + 1, DIRECTIONS + 1), np.int64)
    for contour in range(len(starts) - 1):
        chain = legs[starts[contour] : starts[contour + 1]]
        if len(chain) > 2 * LEG:
            for point in range(len(chain)):
                counts[chain[point - LEG], chain[point]] += 1
    return counts


@kernel
def _count_white_runs(
    legs: Integers, heads: Integers, tails: Integers
) -> tuple[Integers, Integers]:
    pairs = np.zeros((DIRECTIONS + 1, DIRECTIONS + 1), np.int64)
    lengths = np.zeros(LONGEST_RUN, np.int64)
    for run in range(1, len(heads)):
        length = heads[run, 1] - tails[run - 1, 1] - 1
        if heads[run, 0] == tails[run - 1, 0] and length <= LONGEST_RUN:
            pairs[legs[tails[run - 1, 2]], legs[heads[run, 2]]] += 1
            lengths[length - 1] += 1
    return pairs, lengths
