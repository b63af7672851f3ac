import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.ingest.synthetic import draw_page


def ink_of(page):
    return (page < 140).astype(np.uint8)


def bends(page):
    """A crude hinge histogram that shares no code with the product's features."""
    chains, _ = cv2.findContours(ink_of(page), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(chains)[:, 0]
    angles = np.arctan2(*(points[5:] - points[:-5]).T)
    counts, _, _ = np.histogram2d(angles[5:], angles[:-5], 16, [(-np.pi, np.pi)] * 2)
    return np.sqrt(counts.ravel() / counts.sum())


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**9), st.integers(0, 10**9), st.integers(1, 4), st.integers(300, 900))
def test_any_page_is_repeatable_dark_writing_inside_light_margins(hand, number, lines, width):
    page = draw_page(hand, number, lines=lines, width=width)
    assert page.dtype == np.uint8
    assert page.shape[1] == width
    assert np.array_equal(page, draw_page(hand, number, lines=lines, width=width))
    assert 0.002 < ink_of(page).mean() < 0.2
    assert min(edge.min() for edge in (page[:10], page[-10:], page[:, :10], page[:, -10:])) > 200


def test_the_amount_of_writing_follows_the_number_of_lines():
    short, long = (ink_of(draw_page(3, lines=lines)).sum() for lines in (4, 12))
    assert 2.6 < long / short < 3.4


def test_a_page_with_no_lines_is_bare_paper():
    assert draw_page(0, lines=0).min() > 200


def test_strokes_are_as_wide_as_a_pen_at_300_dpi():
    for hand in range(8):
        ink = ink_of(draw_page(hand))
        chains, _ = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        outline = sum(cv2.arcLength(chain, True) for chain in chains)
        assert 2.5 < 2 * ink.sum() / outline < 5.5


def test_pages_of_one_hand_have_different_text():
    first, second = (ink_of(draw_page(1, number)) for number in (0, 1))
    assert (first & second).sum() < 0.35 * first.sum()


def test_the_nearest_page_is_by_the_same_hand():
    hands = np.repeat(np.arange(20), 2)
    shapes = np.array([bends(draw_page(hand, n)) for n, hand in enumerate(hands)])
    likeness = shapes @ shapes.T
    np.fill_diagonal(likeness, 0)
    assert np.array_equal(hands[likeness.argmax(axis=1)], hands)
