import cv2
import numpy as np
import pytest
from scipy.ndimage import convolve1d

from samehand.ingest import curvature
from samehand.ingest.curvature import (
    CONCAVE,
    CONVEX,
    LINEAR,
    curvature_features,
    gradient_and_curvature,
    grey_levels,
    spectrum,
)

DOWN, X = np.mgrid[-25:26, -25:26].astype(np.float32)
Y, INNER = -DOWN, np.s_[1:-1, 1:-1]
RADIUS = np.hypot(X, Y)


def edge(inside):
    """Soft ink wherever the argument is positive."""
    return (0.5 + 0.5 * np.tanh(inside / 3)).astype(np.float32)


def shares(spectra, axis):
    return np.moveaxis(spectra, axis, 0).reshape(spectra.shape[axis], -1).sum(1) / spectra.sum()


def test_circles_bend_by_one_over_their_radius_and_a_flat_point_not_at_all():
    *_, bend = gradient_and_curvature(-(X**2) - Y**2)
    radius = RADIUS[INNER]
    np.testing.assert_allclose(bend[radius > 0], 1 / radius[radius > 0], rtol=1e-4)
    assert bend[radius == 0] == 0


def test_a_tilted_ellipse_has_its_textbook_curvature():
    # Only a tilted shape has a mixed derivative.
    u, v = 0.8 * X + 0.6 * Y, 0.8 * Y - 0.6 * X
    level = np.hypot(u / 2, v)
    *_, bend = gradient_and_curvature(-(level**2))
    a, b, angle = 2 * level, level, np.arctan2(v, u / 2)
    with np.errstate(invalid="ignore"):
        expected = a * b / ((a * np.sin(angle)) ** 2 + (b * np.cos(angle)) ** 2) ** 1.5
    np.testing.assert_allclose(bend, np.nan_to_num(expected)[INNER], rtol=2e-3)


@pytest.mark.parametrize(
    ("radius", "ink", "level"),
    [(7.5, 1, CONVEX), (7.5, -1, CONCAVE), (9.5, 1, LINEAR), (9.5, -1, LINEAR)],
)
def test_a_bend_counts_from_a_radius_of_one_over_the_threshold(radius, ink, level):
    # The grey changes only outside the radius for a gentle bend, and inside it for a sharp one.
    beyond = (RADIUS**2 - radius**2) * (1 if level == LINEAR else -1)
    assert shares(spectrum(ink * beyond.clip(0) ** 2), 0)[level] > 0.88


def test_a_dot_is_convex_a_small_hole_concave_and_a_stroke_straight():
    dot, hole, stroke = (
        shares(found.reshape(3, -1), 0)
        for found in curvature_features(
            [
                shape[3:-3, 3:-3].astype(np.uint8)
                for shape in (
                    RADIUS < 4,
                    (RADIUS > 4) & (RADIUS < 20),
                    (abs(X + 0.4 * Y) < 2) & (RADIUS < 22),
                )
            ]
        )
    )
    assert dot[CONVEX] > 0.85
    assert stroke[LINEAR] > 0.8
    # The hole has a sixth of the outline.
    assert hole[CONCAVE] == pytest.approx(1 / 6, abs=0.05)
    assert dot[CONCAVE] + stroke[CONCAVE] < 0.01


@pytest.mark.parametrize("direction", range(8))
def test_a_straight_edge_faces_one_way(direction):
    angle = direction * np.pi / 4
    found = spectrum(edge(X * np.cos(angle) + Y * np.sin(angle)))
    assert shares(found, 0)[LINEAR] > 0.99
    # Of the two filters, this much stays in the middle and this much goes to each neighbour.
    expected = np.roll([14, 1, 0, 0, 0, 0, 0, 1], direction) / 16
    np.testing.assert_allclose(shares(found, 1), expected, atol=1e-4)


def test_the_spectrum_is_that_of_the_papers_steps_taken_one_by_one():
    shape = np.zeros((40, 34), np.uint8)
    cv2.putText(shape, "g", (4, 26), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 1.5, 1, 2)
    right, up, bend = gradient_and_curvature(grey_levels(shape))
    directions = np.rint(np.arctan2(up, right) / (np.pi / 16)).astype(int) % 32
    levels = np.select([bend <= -0.12, bend >= 0.12], [CONCAVE, CONVEX], LINEAR)
    blocks = np.zeros((3, 32, 49, 49))
    blocks[levels, directions, *np.mgrid[:49, :49]] = np.hypot(right, up)
    for taps in ([1, 4, 6, 4, 1], [1, 2, 1]):
        blocks = convolve1d(blocks, np.divide(taps, sum(taps)), 1, mode="wrap")[:, ::2]
    gaussian = np.exp(-0.5 * (np.arange(-15, 16) / curvature.ZONE_SPREAD) ** 2)
    for axis in (2, 3):
        blocks = convolve1d(blocks, gaussian, axis, mode="constant").take(range(3, 49, 7), axis)
    (found,) = curvature_features([shape])
    assert found.shape == (1176,)
    assert shares(blocks, 0).min() > 0.03
    np.testing.assert_allclose(found, blocks.ravel(), atol=0.01 * blocks.max())


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1), (300, 300)])
def test_any_ink_has_a_feature(shape):
    (found,) = curvature_features([np.ones(shape, np.uint8)])
    assert np.isfinite(found).all()
    assert found.sum() > 0
