import numpy as np
import pytest

from samehand.ingest.inspection import DROPPED_COLOUR, SEGMENT_COLOURS, draw_inspection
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


@pytest.mark.parametrize("shape", [(1, 1), (300, 700)])
def test_a_blank_page_has_only_its_legend(shape):
    picture = draw_inspection(np.full(shape, 255, np.uint8))
    assert picture.dtype == np.uint8
    assert (picture[: shape[0]] == 255).all()
    assert coloured(picture[shape[0] :], [DROPPED_COLOUR]).any()
