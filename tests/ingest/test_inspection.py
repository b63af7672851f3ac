import cv2
import numpy as np
import pytest

from samehand.ingest.inspection import (
    CUT_COLOUR,
    DROPPED_COLOUR,
    LINE_COLOUR,
    SEGMENT_COLOURS,
    WORD_COLOUR,
    draw_inspection,
)
from samehand.ingest.synthetic import draw_page


def coloured(picture, colours):
    return (picture[..., None, :] == colours).all(-1).any(-1)


def test_writing_is_shown_in_segments_and_ruling_as_dropped():
    page = draw_page(0, lines=3, width=900)
    writing = page < 110
    page[370:373] = 90
    picture = draw_inspection(page)[: len(page)]
    assert coloured(picture, SEGMENT_COLOURS)[writing].mean() > 0.85
    assert all(coloured(picture, [colour]).any() for colour in SEGMENT_COLOURS)
    dropped = coloured(picture, [DROPPED_COLOUR])
    assert dropped[370:373].all()
    assert dropped[:370].sum() < 0.01 * writing.sum()


def test_lines_words_and_cuts_are_drawn_where_they_are():
    page = draw_page(0, lines=3, width=900)
    picture, writing = draw_inspection(page)[: len(page)], page < 110
    # The lines are written on the rows 114, 204 and 294.
    rows = np.nonzero(coloured(picture, [LINE_COLOUR]))[0]
    assert set(np.digitize(rows, [114, 190, 204, 280])) == {1, 3}
    boxes, _ = cv2.findContours(
        coloured(picture, [WORD_COLOUR]).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    boxed = np.zeros_like(page)
    for box in boxes:
        cv2.rectangle(boxed, cv2.boundingRect(box), 1, -1)
    assert boxed[writing].mean() > 0.99
    assert len(boxes) > 9
    count, ticks = cv2.connectedComponents(coloured(picture, [CUT_COLOUR]).view(np.uint8))
    assert count > 10
    assert set(ticks[writing]) == set(range(count))


@pytest.mark.parametrize("shape", [(1, 1), (300, 700)])
def test_a_blank_page_has_only_its_legend(shape):
    picture = draw_inspection(np.full(shape, 255, np.uint8))
    assert picture.dtype == np.uint8
    assert (picture[: shape[0]] == 255).all()
    assert coloured(picture[shape[0] :], [DROPPED_COLOUR]).any()
