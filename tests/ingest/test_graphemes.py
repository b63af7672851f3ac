import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from samehand.ingest.contours import trace
from samehand.ingest.graphemes import Codebook, emission, graphemes, segment
from samehand.ingest.synthetic import draw_page


def slow_floor(depths, k):
    """The deepest points of the dip round point k, if it is one and rises 2 on both sides."""
    floor = [k]
    for way in (-1, 1):
        for at in range(k + way, k + way * len(depths), way):
            rise = depths[k] - depths[at % len(depths)]
            if rise < 0:
                return None
            if rise >= 2:
                break
            if rise == 0:
                floor.append(at)
        else:
            return None
    return min(floor), max(floor)


def slow_segment(mask):
    runs = []
    for x, column in enumerate(mask.T):
        edges = np.flatnonzero(np.diff(column, prepend=0, append=0))
        runs += [(x, top, end - 1) for top, end in edges.reshape(-1, 2)]
    labels = np.zeros(mask.shape, int)
    if not runs:
        return labels
    minima = set()
    for chain in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        xs, ys = chain[:, 0].T.tolist()
        for k in range(len(ys)):
            floor = slow_floor(ys, k)
            if floor:
                at = sum(floor) // 2 % len(ys)
                # Paper is below if it lies anticlockwise between the points before and after.
                back, on = (
                    round(np.degrees(np.arctan2(ys[at] - ys[n], xs[n] - xs[at])))
                    for n in (at - 1, (at + 1) % len(ys))
                )
                if 0 < (270 - back) % 360 < ((on - back) % 360 or 360):
                    minima.add((xs[at], ys[at]))
    x, top, bottom = np.array(runs).T[:, :, None]
    heights = bottom - top + 1
    thin = heights <= 1.5 * np.quantile(heights, 0.5, method="lower")
    cut = thin & np.array([[(run[0], run[2]) in minima] for run in runs])
    joined = ~cut & (x == x.T + 1) & (top <= bottom.T + 1) & (bottom + 1 >= top.T)
    for (x, top, bottom), piece in zip(runs, connected_components(joined)[1], strict=True):
        labels[top : bottom + 1, x] = piece + 1
    return labels


def slow_bitmaps(labels):
    bitmaps = []
    for piece in range(1, labels.max() + 1):
        ys, xs = np.nonzero(labels == piece)
        ink = labels[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1] == piece
        size = max(ink.shape)
        if size >= 5:
            # At 60 times the size, both the margins and the centres of cells are whole pixels.
            margins = [(30 * (size - length),) * 2 for length in ink.shape]
            square = np.pad(ink.repeat(60, 0).repeat(60, 1), margins)
            bitmaps.append(square[size :: 2 * size, size :: 2 * size])
    return np.array(bitmaps).reshape(-1, 30, 30)


def assert_matches_slow_version(mask):
    labels = slow_segment(mask)
    np.testing.assert_array_equal(segment(mask, trace(mask)), labels)
    np.testing.assert_array_equal(graphemes(trace(mask)), slow_bitmaps(labels))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 999), st.integers(1, 36), st.integers(1, 36), st.floats(0.05, 0.95))
def test_noise_is_cut_and_scaled_as_the_slow_version_does(seed, height, width, density):
    noise = np.random.default_rng(seed).random((height, width))
    assert_matches_slow_version((noise < density).astype(np.uint8))


def test_handwriting_is_cut_and_scaled_as_the_slow_version_does():
    assert_matches_slow_version((draw_page(5, lines=1, width=600) < 150).astype(np.uint8))


def wave():
    """A stroke 4 pixels high, with troughs at x = 30, 90 and 150."""
    y, x = np.mgrid[:50, :181]
    top = np.rint(22 - 15 * np.cos(2 * np.pi * x / 60))
    return ((top <= y) & (y < top + 4)).astype(np.uint8)


def test_a_wave_is_cut_in_its_troughs():
    pieces = segment(wave(), trace(wave())).max(axis=0)
    assert (np.flatnonzero(np.diff(pieces)) + 1).tolist() == [30, 90, 150]


def test_thick_ink_is_not_cut():
    mask = wave()
    mask[20:40, 87:94] = 1
    pieces = segment(mask, trace(mask)).max(axis=0)
    assert (np.flatnonzero(np.diff(pieces)) + 1).tolist() == [30, 150]


def test_a_loop_stays_whole():
    mask = cv2.circle(np.zeros((50, 50), np.uint8), (25, 25), 20, 1, 3)
    np.testing.assert_array_equal(segment(mask, trace(mask)), mask)


@pytest.mark.parametrize("height", [15, 30, 90])
def test_a_bitmap_keeps_the_aspect_and_is_centred(height):
    mask = np.pad(np.ones((height, height // 3), np.uint8), 8)
    # A thin rule sets the stroke width, which the block is too thick to be cut at.
    mask = np.pad(mask, ((0, 0), (0, 100)))
    mask[0, -90:] = 1
    expected = np.zeros((30, 30))
    expected[:, 10:20] = 1
    np.testing.assert_array_equal(graphemes(trace(mask))[0], expected)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(1, 70), st.floats(0, 1))
def test_emission_counts_the_nearest_entries(seed, entries, density):
    random = np.random.default_rng(seed)
    shapes = random.integers(0, 52, (entries, 30, 30))
    bitmaps = (random.random((20, 30, 30)) < density).astype(np.uint8)
    distances = ((51 * bitmaps[:, None].astype(int) - shapes) ** 2).sum(axis=(2, 3))
    expected = np.bincount(distances.argmin(axis=1), minlength=entries) / 20
    np.testing.assert_allclose(emission(bitmaps, Codebook(shapes / 51)), expected, atol=1e-7)


def test_solid_ink_does_not_overflow():
    shapes = np.stack([np.full((30, 30), level) for level in (0.0, 0.9, 1.0)])
    assert emission(np.ones((1, 30, 30), np.uint8), Codebook(shapes)).tolist() == [0, 0, 1]


def test_shapes_of_another_size_are_refused():
    with pytest.raises(ValueError, match="A codebook has the shape"):
        Codebook(np.zeros((400, 900)))
    with pytest.raises(ValueError, match="Bitmaps have the shape"):
        emission(np.zeros((2, 20, 20), np.uint8), Codebook(np.zeros((4, 30, 30))))
