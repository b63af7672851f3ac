import cv2
import numpy as np

from samehand.ingest.contours import trace
from samehand.ingest.synthetic import draw_page
from samehand.query.strips import draw_strip


def test_a_strip_shows_the_writing_pixel_for_pixel_and_passes_over_a_stray_mark():
    writing = draw_page(1, lines=2, width=500) < 128
    page = np.zeros((1500, 2000), np.uint8)
    page[1000:1300, 1400:1900] = writing
    page[10:40, 10:40] = 1

    def cropped(mask):
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return mask[y : y + height, x : x + width]

    assert np.array_equal(cropped(draw_strip(trace(page)) == 0), cropped(writing))
