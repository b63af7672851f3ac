import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import scans
from samehand.ingest.contours import trace
from samehand.ingest.patches import ASPECT, CELLS, MOST, ONE, patches


def plain_patch(contours, place, cell):
    votes = np.zeros((3, 3, 12))
    for chain in np.split(contours.points, contours.starts[1:-1]):
        if len(chain) < 14:
            continue
        dx, dy = (np.roll(chain, -2, axis=0) - np.roll(chain, 2, axis=0)).T
        turns = np.degrees(np.arctan2(-dy, dx))[:, None] / 30 - np.arange(12)
        # Every two points vote from their middle.
        behind, firsts = np.roll(chain, 2, axis=0), range(0, len(chain), 2)
        middles = np.array([behind[n : n + 2].mean(0) for n in firsts]).repeat(2, 0)[: len(chain)]
        middles = np.roll(middles, -2, axis=0)
        across, down = ((middles - place) / [cell / ASPECT, cell]).T[..., None] - [-1, 0, 1]
        shares = [np.maximum(1 - abs(gap), 0) for gap in (down, across, (turns + 6) % 12 - 6)]
        votes += np.einsum("pi,pj,pk->ijk", *shares)
    return np.sqrt(votes.ravel() / votes.sum())


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_patches_match_a_plain_version(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(50, 70)), (0, 0), 2)
    contours = trace((noise > 0.03).astype(np.uint8))
    found = patches(contours, 12)
    for values, place, size in zip(found.values, found.places, found.sizes, strict=True):
        np.testing.assert_allclose(
            values / ONE, plain_patch(contours, place, CELLS[size]), atol=0.012
        )


def test_the_edge_of_a_broad_upright_bar_runs_one_way_down_the_middle_column():
    mask = np.zeros((400, 100), np.uint8)
    mask[10:390, 20:80] = 1
    found = patches(trace(mask))
    on_the_left = (found.places[:, 0] == 20) & (abs(found.places[:, 1] - 200) < 100)
    expected = np.zeros((3, 3, 12))
    expected[:, 1, 9] = 3**-0.5
    assert on_the_left.sum() > 50
    assert abs(found.values[on_the_left] / ONE - expected.ravel()).max() < 0.03


def test_a_dense_page_gives_a_bounded_number():
    mask = (np.tile(scans.page(0), (3, 2)) < 140).astype(np.uint8)
    assert len(patches(trace(mask)).values) == MOST
