import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.ingest.contours import trace
from samehand.ingest.runs import components, find_runs

noise = st.builds(
    lambda seed, shape, density: (np.random.default_rng(seed).random(shape) < density).view("u1"),
    st.integers(0, 999),
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
    st.floats(0, 1),
)
seeded = settings(derandomize=True, deadline=None, max_examples=200)


def loops(chains):
    """Closed chains, each from its least starting point, in order."""
    return sorted(min(chain[k:] + chain[:k] for k in range(len(chain))) for chain in chains)


@seeded
@given(noise)
def test_contours_are_those_that_opencv_finds(mask):
    contours = trace(mask)
    found = [chain.tolist() for chain in np.split(contours.points, contours.starts[1:])[:-1]]
    expected = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    assert loops(found) == loops(chain[:, 0].tolist() for chain in expected)


@seeded
@given(noise)
def test_runs_make_up_the_pieces_that_opencv_finds(mask):
    runs = find_runs(mask * 9 + 100, level=100)
    painted = np.zeros(mask.shape, int)
    for (y, start, stop), piece in zip(
        runs, components(runs, np.zeros(len(runs), bool)), strict=True
    ):
        painted[y, start:stop] = piece + 1
    np.testing.assert_array_equal(painted > 0, mask)
    count, expected = cv2.connectedComponents(mask)
    assert len(set(zip(painted[mask > 0], expected[mask > 0], strict=True))) == count - 1
    assert painted.max() == count - 1
