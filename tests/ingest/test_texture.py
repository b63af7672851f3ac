import math
from collections import Counter
from itertools import combinations_with_replacement, pairwise, product

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.ingest.contours import trace
from samehand.ingest.synthetic import draw_page
from samehand.ingest.texture import direction, hinge, ink_runs, leg_directions, white_runs

HINGE_CELLS = list(combinations_with_replacement(range(24), 2))


def features(mask):
    contours = trace(mask)
    legs = leg_directions(contours)
    (f3h, f5h), (f3v, f5v) = (white_runs(legs, runs) for runs in ink_runs(contours))
    f1, f2 = direction(legs), hinge(legs, contours)
    return {"f1": f1, "f2": f2, "f3h": f3h, "f3v": f3v, "f5h": f5h, "f5v": f5v}


def degrees(start, end):
    return math.degrees(math.atan2(start[1] - end[1], end[0] - start[0]))


def slow_features(mask):
    """Angles by trigonometry, and runs by reading every row and column of pixels."""
    votes = {name: Counter() for name in ("f1", "f2", "f3h", "f3v", "f5h", "f5v")}
    orientation_facing = {}
    for chain in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        points = [tuple(point) for point in chain[:, 0].tolist()]
        if len(points) <= 16:
            continue
        for k, point in enumerate(points):
            behind, before, after, ahead = (points[(k + n) % len(points)] for n in (-8, -1, 1, 8))
            if ahead == point:
                continue
            forward = round(degrees(point, ahead) / 15) % 24
            votes["f1"][forward % 12] += 1
            if behind != point:
                votes["f2"][tuple(sorted((forward, round(degrees(point, behind) / 15) % 24)))] += 1
            # Paper is on the right: anticlockwise from the point before to the point after.
            back = round(degrees(point, before))
            sweep = (round(degrees(point, after)) - back) % 360 or 360
            for side in (0, 90, 180, 270):
                if 0 < (side - back) % 360 < sweep:
                    orientation_facing[point, side] = forward % 12
    for name, lines, sides in (("h", mask, (0, 180)), ("v", mask.T, (270, 90))):
        for number, line in enumerate(lines):
            for start, end in pairwise(np.flatnonzero(line).tolist()):
                if 1 <= end - start - 1 <= 60:
                    votes["f5" + name][end - start - 1] += 1
                    ends = [(at, number) if name == "h" else (number, at) for at in (start, end)]
                    pair = tuple(map(orientation_facing.get, zip(ends, sides, strict=True)))
                    votes["f3" + name][pair] += 1
    cells = {
        "f1": range(12),
        "f2": HINGE_CELLS,
        "f3": list(product(range(12), repeat=2)),
        "f5": range(1, 61),
    }
    counts = {name: np.array([of[cell] for cell in cells[name[:2]]]) for name, of in votes.items()}
    return {name: count / max(count.sum(), 1) for name, count in counts.items()}


def assert_matches_slow_version(mask):
    expected = slow_features(mask)
    for name, pdf in features(mask).items():
        np.testing.assert_allclose(pdf, expected[name], atol=1e-7, err_msg=name)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40), st.floats(0.05, 0.95))
def test_noise_gives_what_the_slow_version_gives(seed, height, width, density):
    noise = np.random.default_rng(seed).random((height, width))
    assert_matches_slow_version((noise < density).astype(np.uint8))


def test_handwriting_gives_what_the_slow_version_gives():
    assert_matches_slow_version((draw_page(3, lines=2, width=600) < 150).astype(np.uint8))


@pytest.mark.parametrize("angle", [0, 30, 45, 90, 135, 150])
def test_a_straight_stroke_votes_for_its_slant_and_an_open_hinge(angle):
    mask = np.zeros((500, 500), np.uint8)
    dx, dy = (round(200 * part(math.radians(angle))) for part in (math.cos, math.sin))
    cv2.line(mask, (250 - dx, 250 + dy), (250 + dx, 250 - dy), 1, 4)
    found = features(mask)
    assert found["f1"].argmax() == angle // 15
    assert HINGE_CELLS[found["f2"].argmax()] == (angle // 15, angle // 15 + 12)


def test_a_square_has_one_right_angle_at_each_corner():
    counts = features(np.ones((21, 21), np.uint8))["f2"] * 80
    for corner in [(0, 6), (6, 12), (12, 18), (0, 18)]:
        assert counts[HINGE_CELLS.index(corner)] == pytest.approx(1)
    assert counts[HINGE_CELLS.index((0, 12))] == pytest.approx(2 * 5)


def test_a_leg_of_no_length_does_not_vote():
    mask = np.zeros((40, 40), np.uint8)
    mask[10:30, 10:30] = 1
    # The contour goes round this spur in eight steps, and is back where it was.
    mask[5:10, 20] = 1
    contours = trace(mask)
    still = (contours.points == np.roll(contours.points, -8, axis=0)).all(axis=1)
    assert still.sum() == 1
    votes = features(mask)["f1"] * (len(still) - 1)
    np.testing.assert_allclose(votes, np.rint(votes), atol=1e-4)


def test_co_occurrence_names_the_first_wall_and_then_the_second():
    mask = np.zeros((60, 80), np.uint8)
    mask[:, :4] = 1
    cv2.line(mask, (8, 59), (67, 0), 1, 3)
    assert divmod(features(mask)["f3h"].argmax(), 12) == (90 // 15, 45 // 15)
    assert divmod(features(mask.T.copy())["f3v"].argmax(), 12) == (0, 45 // 15)


def test_run_lengths_count_gaps_but_not_margins_or_long_runs():
    mask = np.zeros((30, 200), np.uint8)
    mask[5:25, [10, 12, 20, 28, 89, 151]] = 1
    expected = np.zeros(60)
    expected[[0, 6, 59]] = 0.25, 0.5, 0.25
    np.testing.assert_array_equal(features(mask)["f5h"], expected)
    np.testing.assert_array_equal(features(mask.T.copy())["f5v"], expected)
    assert not features(mask)["f5v"].any()
