import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from samehand.ingest.canvas import drawn, smoothed, widened
from samehand.ingest.darkness import CREST, relief_of
from samehand.ingest.medians import weighted_median

seeds, sides = st.integers(0, 999), st.integers(1, 150)


def noise(seed, height, width):
    return np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)


@settings(max_examples=150)
@given(seeds, sides, sides, st.floats(0.1, 1.72), st.floats(-0.14, 0.14), st.floats(-40, 40))
def test_drawing_interpolates_as_scipy_does(seed, height, width, step, angle, shift):
    picture = cv2.GaussianBlur(noise(seed, height, width), (0, 0), 1)
    cos, sin = step * np.cos(angle), step * np.sin(angle)
    to_picture = np.array([[cos, -sin, shift], [sin, cos, -shift / 2]])
    canvas = drawn(picture, to_picture, (60, 100))
    x, y = np.tensordot(to_picture, [*np.mgrid[:60, :128][::-1], np.ones((60, 128))], 1)
    expected = ndimage.map_coordinates(picture.astype(float), [y, x], order=1, mode="nearest")
    assert np.abs(canvas - expected)[(x >= 0) & (x <= width - 1)].max(initial=0) < 4
    assert picture.min() <= canvas.min() and canvas.max() <= picture.max()


@given(seeds, sides, sides)
def test_smoothing_is_opencvs(seed, height, width):
    canvas = widened(noise(seed, height, width))
    expected = cv2.GaussianBlur(canvas, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    np.testing.assert_array_equal(smoothed(canvas), expected)


@given(seeds, sides, sides, st.integers(0, 60), st.floats(16, 250))
def test_relief_matches_a_plain_version(seed, height, width, paper, floor):
    dark = widened(noise(seed, height, width))
    here = dark.astype(float)
    sharp = here - paper + 1.5 * (here - ndimage.uniform_filter(here, 5, mode="nearest"))
    share = CREST * sharp / np.maximum(ndimage.maximum_filter(here, 7) - paper, floor)
    expected = share.clip(0, 255) * (here - paper > floor)
    assert np.abs(relief_of(dark, paper, floor) - expected).max() < 1.01


@given(seeds, st.integers(1, 300))
def test_the_weighted_median_is_numpys(seed, count):
    random = np.random.default_rng(seed)
    values, weights = random.lognormal(size=count).astype("f"), random.integers(1, 9, count)
    expected = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
    assert weighted_median(values, weights) == expected
    assert weighted_median(values, 0 * weights) == 0
