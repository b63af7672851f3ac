import cv2
import numpy as np
import pytest

from samehand.ingest.contours import trace
from samehand.ingest.size import find_swings, script_size, skew


def test_a_box_swings_by_its_sides_and_diagonals_and_does_not_wind():
    swings = find_swings(trace(np.ones((11, 31), np.uint8)))
    assert swings.directions.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert swings.lengths == pytest.approx(np.repeat([10, 40 / 2**0.5, 30, 40 / 2**0.5], 2))
    assert not swings.winding.any()


def test_a_zigzag_swings_by_its_height_and_winds():
    mask = np.zeros((40, 220), np.uint8)
    corners = np.array([(10 + 20 * k, 5 + 20 * (k % 2)) for k in range(11)])
    swings = find_swings(trace(cv2.polylines(mask, [corners], False, 1)))
    assert swings.lengths[swings.directions == 0].tolist() == [20] * 20
    assert swings.winding.all()


@pytest.mark.parametrize("radius", [8, 15, 40])
def test_the_size_of_dots_is_their_diameter_despite_specks_and_a_frame(radius):
    mask = np.zeros((1500, 1500), np.uint8)
    mask[[0, -1]] = mask[:, [0, -1]] = 1
    mask[1000:1400:40, 100:1400:40] = 1
    for x in range(100, 1400, 100):
        for y in range(100, 900, 100):
            cv2.circle(mask, (x, y), radius, 1, -1)
    assert script_size(find_swings(trace(mask)), 24) == pytest.approx(2 * radius, rel=0.04)


@pytest.mark.parametrize("degrees", [-6, -1.3, 0, 4])
def test_skew_is_the_slope_of_the_lines(degrees):
    random = np.random.default_rng(0)
    x = random.uniform(0, 1500, 4000)
    y = 200 + 70 * random.integers(0, 10, 4000) + random.normal(0, 8, 4000)
    points = np.column_stack([x, y + x * np.tan(np.radians(degrees))]).astype(np.int32)
    assert np.degrees(skew(points, 24)) == pytest.approx(degrees, abs=0.25)
