import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.ingest.allographs import allographs, segment_text
from samehand.ingest.contours import trace
from samehand.ingest.reservoirs import Mark, characters, reservoirs

PITCH = 60


def ring(mask, x, y, radius=12):
    cv2.circle(mask, (round(x), round(y)), radius, 1, 2)


def wavy_page():
    """Lines that climb and fall by more than their pitch, and each character's line and word."""
    mask, truth = np.zeros((460, 1500), np.uint8), {}
    for line in range(5):
        x = 20 + 17 * line
        for word in range(6 if line == 2 else 11):
            for _ in range(2 + (word + line) % 3):
                y = 90 + PITCH * line + 40 * np.sin(x / 300)
                ring(mask, x, y)
                truth[x, round(y)] = line, (line, word)
                x += 31
            x += 30
    return mask, truth


def middle(mark):
    return mark.left + mark.ink.shape[1] // 2, mark.top + len(mark.ink) // 2


def test_lines_that_no_level_row_parts_are_found_with_their_words():
    mask, truth = wavy_page()
    assert mask[60:350].any(1).all()
    found = segment_text(trace(mask)).characters
    words = sorted({word for _, word in truth.values()})
    assert {middle(it.mark): (it.line, words[it.word]) for it in found} == truth


def test_a_stroke_that_joins_two_lines_is_cut_but_a_long_descender_is_not():
    mask = np.zeros((160, 500), np.uint8)
    for x in range(20, 480, 31):
        ring(mask, x, 40)
        ring(mask, x, 40 + PITCH)
    mask[52:88, 112:115] = mask[52:80, 329:332] = 1
    found = segment_text(trace(mask)).characters
    assert [sum(it.line == line for it in found) for line in (0, 1)] == [15, 15]
    (descender,) = (it for it in found if it.line == 0 and middle(it.mark)[0] == 330)
    assert descender.mark.box[0].stop == 80


def test_reservoirs_have_the_depth_of_their_lower_wall():
    shape = np.zeros((30, 21), np.uint8)
    shape[:, :3] = shape[8:25, 18:] = shape[15:18] = 1
    assert reservoirs(shape).tolist() == [[7, 10, 15, 18], [7, 10, 15, 18]]
    shape[22:, 18:] = 0
    assert reservoirs(shape)[:, 0].tolist() == [7, 4]


@pytest.mark.parametrize("join", [3, 14, 26], ids=["headline", "middle", "baseline"])
def test_touching_characters_are_cut_between_them(join):
    mask = np.zeros((30, 100), np.uint8)
    for x in (15, 50, 85):
        ring(mask, x, 15)
    cv2.line(mask, (15, join), (85, join), 1, 2)
    (mark,) = Mark(0, 0, mask).parts()
    pieces = sorted(characters(mark, 27, 3), key=lambda piece: piece.left)
    assert len(pieces) == 3
    assert 27 <= pieces[1].left <= 39
    assert 62 <= pieces[2].left <= 74


def test_one_character_stays_whole_though_it_holds_water_or_is_wide():
    cup, loop = np.zeros((2, 30, 70), np.uint8)
    cv2.ellipse(cup, (15, 3), (11, 22), 0, 0, 180, 1, 2)
    # Its reservoirs are deep, but a cut at either would only open a loop.
    cv2.polylines(
        loop, [np.array([(2, 2), (35, 12), (67, 2), (67, 28), (35, 20), (2, 28)])], True, 1
    )
    for mask in (cup, loop):
        (mark,) = Mark(0, 0, mask).parts()
        assert len(reservoirs(mark.ink))
        assert len(list(characters(mark, 24, 3))) == 1


@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.integers(0, 300)] * 4, st.integers(1, 5)), min_size=1, max_size=25))
def test_every_pixel_of_any_scribble_is_in_one_character(strokes):
    mask = np.zeros((301, 301), np.uint8)
    for x, y, right, bottom, width in strokes:
        cv2.line(mask, (x, y), (right, (y + bottom) // 2), 1, width)
    painted = np.zeros_like(mask)
    for it in segment_text(trace(mask)).characters:
        painted[it.mark.box] += it.mark.ink
    np.testing.assert_array_equal(painted, mask)


def test_dots_and_blank_paper_have_no_allographs():
    mask = np.zeros((50, 50), np.uint8)
    assert allographs(trace(mask)) == []
    mask[5:9, 5:9] = 1
    assert allographs(trace(mask)) == []
